import { csrfToken } from "../dashboard/dom.js";

/** Resolves to the finished request, whose status is 0 if nothing answered. `fetch` reports no upload progress. */
export function send(url, body, onProgress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.setRequestHeader("X-CSRFToken", csrfToken());
    request.setRequestHeader("X-Upload", "1");
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onloadend = () => resolve(request);
    request.send(body);
  });
}

export function whyItFailed(reply) {
  const { status } = reply;
  if (reply.getResponseHeader("Content-Type")?.startsWith("text/plain")) return reply.responseText.slice(0, 300);
  if (status === 0) return "Pegboard did not answer, or the file could not be read.";
  if (status === 413) return "The server, or a proxy before it, refused the size.";
  return status === 200 ? "You were signed out. Sign in in another tab, and try again." : `That did not work (HTTP ${status}).`;
}
