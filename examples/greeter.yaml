# pegboard apply greeter.yaml
version: 1
workspace: acme
server: greeter
tools:
  - name: greet
    description: Greet someone by name.
    input_schema: {type: object, properties: {name: {type: string}}, required: [name]}
    annotations: {readOnlyHint: true}
    webhook: {url: "http://127.0.0.1:9000/"}
