"""Times the log and the overview, as whole pages over HTTP, with millions of calls on one server.

Run from the checkout: python -m benchmarks.log [--calls 5000000]. It needs 1.4 KB of disk for each call.
"""

import argparse
import html
import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from statistics import median

import httpx2
import psutil
import psycopg

from benchmarks.large_content import EMAIL, PASSWORD, signed_in
from benchmarks.search import apply
from pegboard.postgres.server import NAME
from tests.support.instance import Instance, wait_for

DAYS = 29
TOOLS = 40
TIMES = 11
DAY = timedelta(days=1)

# A few tools get most calls, durations are skewed, and one call in 25 fails.
CALLS = """
INSERT INTO calls_call (server_id, id, at, source, method, name, item_id, item_version, caller_type,
    caller_id, caller_name, client_name, client_version, protocol, outcome, cause, duration_ms, upstream_ms,
    arguments, exchanges, result)
SELECT %(server)s, (left(first_call_id(at)::text, 14) || right(gen_random_uuid()::text, 22))::uuid, at,
    'client', 'tools/call', 'tool_' || tool, (%(items)s::bigint[])[tool + 1], 1, 'key', (n %% 20)::text,
    'key ' || n %% 20, (ARRAY['claude-code', 'Cursor', 'VS Code'])[1 + n %% 3], '2.1', '2025-11-25',
    CASE WHEN luck < 0.02 THEN 'error' WHEN luck < 0.04 THEN 'invalid' ELSE 'ok' END,
    CASE WHEN luck < 0.02 THEN 'HTTP ' || 500 + n %% 4 WHEN luck < 0.04 THEN 'invalid arguments' ELSE '' END,
    ms + 0.4, ms,
    format('{"order":"A-%%s","note":"Customer asks where the parcel is","ticket":"%%s"}', n, md5(n::text)),
    format('[{"method":"POST","url":"https://shop.example/%%s","request_headers":{},"request_body":"%%s",'
        '"status":200,"response_headers":{},"response_body":"%%s","ms":%%s}]',
        tool, repeat('r', 250), repeat('a', 250), ms),
    format('{"content":[{"type":"text","text":"%%s"}]}', repeat('a', 250))
FROM (
    SELECT n, %(start)s + %(span)s * (n::float8 / %(count)s) AS at,
        floor(random() ^ 3 * %(tools)s)::int AS tool,
        random() AS luck, 8 * exp((random() + random() + random()) * 1.8) AS ms
    FROM generate_series(0, %(count)s - 1) n
) made
"""


def fill(database: psycopg.Connection, calls: int) -> list[int]:
    """Oldest first, so that the scheduler counts them as it would real ones."""
    server, items = database.execute(
        "SELECT server_id, array_agg(id ORDER BY id) FROM catalog_item GROUP BY 1"
    ).fetchone()
    # Without triggers, which would flag every one of these rows as late.
    database.execute("SET session_replication_role = replica")
    now = datetime.now(UTC)
    for ago in range(DAYS, -1, -1):
        database.execute("SELECT add_call_partition(%s)", [day := (now - ago * DAY).date()])
        # Quicker to fill, and the same to read.
        database.execute(f"ALTER TABLE calls_call_{day:%Y%m%d} SET UNLOGGED")
    for ago in range(DAYS, 0, -1):
        share = {"start": now - ago * DAY, "span": DAY, "count": -(-calls // DAYS)}
        database.execute(CALLS, {"server": server, "items": items, "tools": TOOLS} | share)
    database.execute("VACUUM ANALYZE calls_call")
    counted = "SELECT last_id = %s FROM insights_progress"
    last = database.execute("SELECT id FROM calls_call ORDER BY server_id DESC, id DESC LIMIT 1").fetchone()
    wait_for(lambda: database.execute(counted, last).fetchone() == (True,), "the rollups", timeout=3600)
    return items


def cpu_ms(pegboard: Instance) -> float:
    """Of the web process and Postgres together. Unlike the clock, it is not stretched by a busy machine."""
    total = 0.0
    for process in [*pegboard.children("web"), pegboard.postgres, *pegboard.postgres.children()]:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total * 1000


def measure(pegboard: Instance, http: httpx2.Client, label: str, path: str) -> None:
    """A search that goes on in further requests, as the page would make them, is timed to its end."""
    times, cpu_before = [], cpu_ms(pegboard)
    for _ in range(TIMES):
        began, url = time.perf_counter(), path
        while url:
            page = http.get(url).raise_for_status().text
            rest = re.search(r'class="searching" hx-get="([^"]+)"', page)
            url = rest and path.partition("?")[0] + html.unescape(rest[1])
        times.append((time.perf_counter() - began) * 1000)
    cpu = (cpu_ms(pegboard) - cpu_before) / TIMES
    print(f"{label} | {median(times):.0f} | {min(times):.0f} | {max(times):.0f} | {cpu:.0f}", flush=True)


def export(pegboard: Instance, http: httpx2.Client, path: str) -> None:
    [web] = pegboard.children("web")
    began, first, lines, before, most = time.perf_counter(), 0.0, 0, web.memory_info().rss, 0
    with http.stream("GET", path) as response:
        for chunk in response.iter_bytes():
            first, lines = first or time.perf_counter() - began, lines + chunk.count(b"\n")
            most = max(most, web.memory_info().rss - before)
    print(
        f"Export of {lines:,} calls: first bytes in {first * 1000:.0f} ms, "
        f"all in {time.perf_counter() - began:.0f} s, with {most >> 20} MB more memory"
    )


def pages(database: psycopg.Connection, items: list[int]) -> dict[str, str]:
    [deep] = database.execute(
        "SELECT id FROM calls_call WHERE id > first_call_id(now() - interval '25 days') "
        "ORDER BY server_id, id LIMIT 1"
    ).fetchone()
    filters = {
        "a rare item": f"item={items[-1]}",
        "errors": "outcome=errors",
        "an outcome, with no match": "outcome=denied",
        "a cause, with no match": "cause=nothing",
        "a caller, with no match": "caller=nobody",
        "a client, with no match": "client=nobody",
        "a duration, with no match": "slower=60000",
        "text in the arguments, with no match": "q=nowhere",
    }
    return {
        "First page": "log/",
        "A page 25 days deep": f"log/?before={deep}",
        "One call": f"log/{deep}/",
        **{f"A day, by {label}": f"log/?period=24h&{query}" for label, query in filters.items()},
        **{f"Overview, {period}": f"?period={period}" for period in ("1h", "24h", "7d", "30d")},
        "Overview of one tool, 30d": f"?period=30d&item={items[0]}",
        "Tools, with their last calls": "tools/",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=5_000_000)
    calls = parser.parse_args().calls
    with Instance("--workers", "1") as pegboard:
        pegboard.run("user", "create", EMAIL, input=PASSWORD)
        tools = [{"name": f"tool_{n}", "webhook": {"url": "https://shop.example/"}} for n in range(TOOLS)]
        apply(pegboard, "files", tools=tools)
        password = (pegboard.data_dir / "database-password").read_text().strip()
        folder, began = str(pegboard.data_dir / "postgres"), time.monotonic()
        with psycopg.connect(host=folder, user=NAME, password=password, autocommit=True) as database:
            items = fill(database, calls)
            print(
                f"{calls:,} calls over {DAYS} days, written and counted in {time.monotonic() - began:.0f} s"
            )
            wanted = pages(database, items)
        http = signed_in(pegboard.url)
        print(f"Load average: {psutil.getloadavg()[0]:.1f}")
        print("Page | median ms | fastest | slowest | mean CPU ms")
        for label, path in wanted.items():
            measure(pegboard, http, label, f"/w/bench/s/files/{path}")
        export(pegboard, http, "/w/bench/s/files/log/calls.jsonl?period=24h")


if __name__ == "__main__":
    main()
