"""JSON schemas as lines of text, so that a promise can be kept in a file and a broken one named."""


def shape(schema):
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "anyOf" in schema:
        return " | ".join(map(shape, schema["anyOf"]))
    inner = schema.get("items") or schema.get("additionalProperties")
    name = schema.get("format") or schema.get("type", "any")
    return f"{name} of {shape(inner)}" if isinstance(inner, dict) else name


def fields_and_values(schemas):
    for name, schema in schemas.items():
        yield from (f"{name} = {each}" for each in schema.get("enum", ()))
        for key, each in schema.get("properties", {}).items():
            yield f"{name}.{key}: {shape(each)}"
            yield from (f"{name}.{key} = {value}" for value in each.get("enum", ()))
