"""Cutting a graph in two, so that what it makes of the image alone need be run only once. Imports no torch."""

import onnx


def split_off_image(model: onnx.ModelProto) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    """Of a `prompts` graph: the part that reads no box, and the rest, which also takes that part's outputs."""
    graph, inputs = model.graph, [value.name for value in model.graph.input]
    maps = [name for name in inputs if name not in ("boxes", "valid")]
    of_boxes, of_image, handed_over = {"boxes", "valid"}, set[str](), set[str]()
    for node in graph.node:
        if of_boxes.intersection(node.input):
            of_boxes.update(node.output)
            handed_over |= of_image.intersection(node.input)
        elif of_image.union(maps).intersection(node.input):
            of_image.update(node.output)
    extractor, between = onnx.utils.Extractor(model), sorted(handed_over)
    return extractor.extract_model(maps, between), extractor.extract_model([*inputs, *between], ["prompts"])
