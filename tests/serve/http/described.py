"""Sends a server each request that its OpenAPI description gives, and checks the answers against that.

Prints the operations that it checked.
"""

import json
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

from jsonschema import Draft202012Validator

address, token = urlsplit(sys.argv[1]).netloc, sys.argv[2]


def send(method, path, body=None, token=token):
    connection = HTTPConnection(address)
    connection.request(method, path, body and json.dumps(body), {"Authorization": f"Bearer {token}"})
    response = connection.getresponse()
    media_type, text = response.getheader("Content-Type").split(";")[0], response.read().decode()
    return response.status, media_type, json.loads(text) if media_type == "application/json" else text


description = send("GET", "/v1/openapi.json")[2]


def validate(value, schema):
    Draft202012Validator.check_schema(schema)
    Draft202012Validator({**schema, "components": description["components"]}).validate(value)


def request_of(path):
    return description["paths"][path]["post"]["requestBody"]["content"]["application/json"]


def check(method, path, body, status, token=token):
    answered, media_type, content = send(method, path, body, token)
    assert answered == status, (path, body, content)
    responses = description["paths"][path][method.lower()]["responses"]
    response = responses.get(str(status), description["components"]["responses"]["Refusal"])
    validate(content, response["content"][media_type]["schema"])
    if body and status == 200:
        validate(body, request_of(path)["schema"])
    return content


checked = []
for path, methods in description["paths"].items():
    [(method, operation)] = methods.items()
    example = request_of(path)["example"] if method == "post" else None
    check(method.upper(), path, example, 200 if operation.get("security") == [] else 401, token="wrong")
    check(method.upper(), path, example, 200)
    if example:
        checked.append(operation["operationId"])
        schema = request_of(path)["schema"]
        for field in schema["required"]:
            check("POST", path, {name: example[name] for name in example if name != field} or [1], 400)
        # The server reads each field that is described, or it would not mind a value of the wrong type.
        for field in (name for name, about in schema["properties"].items() if "type" in about):
            check("POST", path, {**example, field: {"wrong": 1}}, 400)

history = [{"type": "user", "text": "Refund it twice."}, {"type": "reference", "reference": 1}]
for number in "12":
    call = {"episode": "twice", "id": number, "tool": "refund", "input": {"order": 1}, "show": True}
    judged = check("POST", "/v1/judge", {**call, "history": history}, 200)["ok"]
    history += [judged["event"], {"type": "result", "id": number, "output": "done"}]
assert judged["block"]
history.append(check("POST", "/v1/stop", {"episode": "twice", "history": history}, 200)["ok"]["event"])
check("POST", "/v1/close", {"episode": "twice", "history": history}, 200)
print(json.dumps(checked))
