"""The emulator's messages against those that the installed `nidaqmx` was compiled with."""

import pytest
from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto

from boltwatch.acquisition.backends.emulator.messages import MESSAGES, Attribute

ni = pytest.importorskip("nidaqmx._stubs.nidaqmx_pb2", reason="nidaqmx has moved its stubs")


def wire_fields(descriptor):
    """An enumeration travels as an int32."""
    message = DescriptorProto()
    descriptor.CopyToProto(message)
    as_sent = {FieldDescriptorProto.TYPE_ENUM: FieldDescriptorProto.TYPE_INT32}
    return {(f.name, f.number, f.label, as_sent.get(f.type, f.type)) for f in message.field}


@pytest.mark.parametrize("name", MESSAGES)
def test_fields_have_nis_numbers_and_types(name):
    session = ni.StartTaskRequest.DESCRIPTOR.fields_by_name["task"].message_type
    theirs = session if name == "Session" else getattr(ni, name).DESCRIPTOR
    ours = wire_fields(MESSAGES[name].DESCRIPTOR)

    assert ours
    assert ours <= wire_fields(theirs)


def test_properties_have_nis_numbers():
    for attribute in Attribute:
        assert attribute == getattr(ni, attribute.name.replace("_", "_ATTRIBUTE_", 1))
