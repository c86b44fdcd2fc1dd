"""The same calls over REST and over gRPC, each giving REST's JSON or raising `Refused`."""

from urllib.parse import quote

import grpc
from google.protobuf.json_format import MessageToDict
from harness import encoded

from lookalike.proto import lookalike_pb2, lookalike_pb2_grpc

GRPC_STATUS = {
    401: "UNAUTHENTICATED",
    404: "NOT_FOUND",
    412: "ALREADY_EXISTS",
    413: "INVALID_ARGUMENT",
    415: "INVALID_ARGUMENT",
    422: "INVALID_ARGUMENT",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}
STREAMS = {"detect": ("DetectStream", "Frame"), "interactions": ("DetectInteractionsStream", "InteractionFrame")}


class Refused(Exception):
    """Reads `STATUS: detail`, with gRPC's name for the status."""

    def __init__(self, status, detail, headers):
        super().__init__(f"{status}: {detail}")
        self.headers = headers


class Rest:
    def __init__(self, server, headers=None):
        self._http, self._headers = server.http, headers

    def detect(self, image, **fields):
        return self._call("POST", "/v1/detect", json={"image": encoded(image), **fields}).json()

    def interactions(self, image, **fields):
        return self._call("POST", "/v1/interactions", json={"image": encoded(image), **fields}).json()

    def segment(self, image, **fields):
        return self._call("POST", "/v1/segment", json={"image": encoded(image), **fields}).json()

    def model(self):
        return self._call("GET", "/v1/model").json()

    def put(self, name, *images, create_only=False, **fields):
        return self._call("PUT", _url(name), create_only, json=_images(images, encoded) | fields).json()

    def add(self, name, *images, **fields):
        return self._call("POST", f"{_url(name)}/examples", json=_images(images, encoded) | fields).json()

    def get(self, name):
        return self._call("GET", _url(name)).json()

    def list(self):
        return self._call("GET", "/v1/prompt-sets").json()["prompt_sets"]

    def delete(self, name):
        assert self._call("DELETE", _url(name)).status_code == 204

    def delete_example(self, name, example_id):
        return self._call("DELETE", f"{_url(name)}/examples/{example_id}").json()

    def export(self, name):
        return self._call("GET", f"{_url(name)}/export").content

    def import_file(self, name, file, create_only=False):
        return self._call("POST", f"{_url(name)}/import", create_only, content=file).json()

    def image(self, name, sha256):
        return self._call("GET", f"{_url(name)}/images/{sha256}").content

    def put_thresholds(self, name, thresholds):
        return self._call("PUT", f"{_url(name)}/thresholds", json={"thresholds": thresholds}).json()

    def suggest(self, name):
        return self._call("POST", f"{_url(name)}/thresholds/suggest").json()

    def _call(self, method, url, create_only=False, **body):
        headers = (self._headers or {}) | ({"if-none-match": "*"} if create_only else {})
        reply = self._http.request(method, url, headers=headers, **body)
        if reply.is_error:
            raise Refused(GRPC_STATUS[reply.status_code], reply.json()["detail"], reply.headers)
        return reply


class Grpc:
    def __init__(self, server, headers=None):
        self._address, self._metadata = server.grpc_address, list((headers or {}).items())

    def detect(self, image, **fields):
        return {"prompt_set_version": None} | as_json(self._call("Detect", "DetectRequest", image=image, **fields))

    def interactions(self, image, **fields):
        reply = self._call("DetectInteractions", "InteractionRequest", image=image, **fields)
        return {"prompt_set_version": None} | as_json(reply)

    def stream(self, call, image, **fields):
        """One frame through the stream of `call`, which is "detect" or "interactions"."""
        method, frame_type = STREAMS[call]
        frame = getattr(lookalike_pb2, frame_type)(frame_id=5, request={"image": image, **fields})
        with grpc.insecure_channel(self._address) as channel:
            (result,) = getattr(lookalike_pb2_grpc.LookalikeStub(channel), method)(iter([frame]), timeout=120)
        assert result.frame_id == 5
        if result.HasField("error"):
            raise Refused(result.error.code, result.error.detail, {})
        return {"prompt_set_version": None} | as_json(result.response)

    def segment(self, image, **fields):
        return as_json(self._call("Segment", "SegmentRequest", image=image, **fields))

    def model(self):
        return as_json(self._call("GetModel", "GetModelRequest"))

    def put(self, name, *images, **fields):
        return as_json(
            self._call("PutPromptSet", "ExampleImagesRequest", name=name, **_images(images, bytes), **fields)
        )

    def add(self, name, *images, **fields):
        return as_json(self._call("AddExamples", "ExampleImagesRequest", name=name, **_images(images, bytes), **fields))

    def get(self, name):
        return as_json(self._call("GetPromptSet", "SetReference", name=name))

    def list(self):
        return as_json(self._call("ListPromptSets", "ListPromptSetsRequest"))["prompt_sets"]

    def delete(self, name):
        self._call("DeletePromptSet", "SetReference", name=name)

    def delete_example(self, name, example_id):
        return as_json(self._call("DeleteExample", "DeleteExampleRequest", name=name, id=example_id))

    def export(self, name):
        return self._call("ExportPromptSet", "SetReference", name=name).file

    def import_file(self, name, file, **fields):
        return as_json(self._call("ImportPromptSet", "ImportPromptSetRequest", name=name, file=file, **fields))

    def image(self, name, sha256):
        return self._call("GetImage", "GetImageRequest", name=name, sha256=sha256).image

    def put_thresholds(self, name, thresholds):
        return as_json(self._call("PutThresholds", "PutThresholdsRequest", name=name, thresholds=thresholds))

    def suggest(self, name):
        return as_json(self._call("SuggestThresholds", "SetReference", name=name))

    def _call(self, method, request_type, **fields):
        with grpc.insecure_channel(self._address) as channel:
            call = getattr(lookalike_pb2_grpc.LookalikeStub(channel), method)
            try:
                return call(getattr(lookalike_pb2, request_type)(**fields), metadata=self._metadata, timeout=120)
            except grpc.RpcError as error:
                raise Refused(error.code().name, error.details(), dict(error.trailing_metadata())) from None


def as_json(message):
    fields = MessageToDict(message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
    if "click_boxes" in fields:
        assert [box["xyxy"] for box in fields.pop("typed_click_boxes")["boxes"]] == fields["click_boxes"]
    return fields


def _url(name):
    return f"/v1/prompt-sets/{quote(name)}"


def _images(images, convert):
    """Each is a file, with its list of examples or a dictionary of its fields."""
    fields = [(file, drawn if isinstance(drawn, dict) else {"examples": drawn}) for file, drawn in images]
    return {"images": [{"image": convert(file), **drawn} for file, drawn in fields]}
