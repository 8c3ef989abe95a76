"""Claude can skip an optional property that precedes a required one, so no request may contain one."""

import pytest
from pydantic import BaseModel, create_model

from tests.support.apis import Messages, make_reply
from truecast import Extractor, Guards


class Parcel(BaseModel):
    weight: int = 1
    carrier: str | None = "post"
    note: str | None = None
    labels: list[str] = []
    is_fragile: bool = False


class Shipment(BaseModel):
    priority: int = 3
    parcels: list[Parcel]


def iter_object_schemas(schema):
    if isinstance(schema, dict) and "properties" in schema:
        yield schema
    if isinstance(schema, dict | list):
        for child in schema.values() if isinstance(schema, dict) else schema:
            yield from iter_object_schemas(child)


def get_sent_schemas(schema, **options):
    server = Messages(make_reply(None))
    Extractor(schema, server.create_model(), **options).run("nothing")
    schemas = list(iter_object_schemas(server.get_schema(server.bodies[0])))
    for object_schema in schemas:
        required = object_schema["required"]
        assert list(object_schema["properties"])[: len(required)] == required
    return schemas


@pytest.mark.parametrize("mode", ["native", "tool"])
@pytest.mark.parametrize("counts", [False, True])
def test_field_order_is_kept_and_trailing_fields_stay_optional(mode, counts):
    _, shipment, parcel = get_sent_schemas(Shipment, mode=mode, guards=Guards(counts=counts))
    assert shipment["required"][0] == "priority"
    assert [key for key in parcel["properties"] if key != "labels_count"] == list(Parcel.model_fields)
    assert "is_fragile" not in parcel["required"]


def test_fields_beyond_union_limit_move_to_the_end():
    wide_model = create_model("Wide", **{f"field_{index}": (int, 0) for index in range(20)}, total=(int, ...))
    _, sent = get_sent_schemas(wide_model, mode="native")
    assert (len(sent["required"]), len(sent["properties"])) == (16, 21)


def test_absent_marker_decodes_to_default_and_stated_value_is_kept():
    parcel = {"weight": 12, "carrier": "__absent__", "note": None}
    model = Messages(make_reply({"priority": None, "parcels": [parcel]})).create_model()
    assert Extractor(Shipment, model).extract("A 12 kg parcel.") == Shipment(parcels=[Parcel(weight=12)])
