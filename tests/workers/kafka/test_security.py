"""TLS and SASL end at a relay in front of the test broker, which cannot be given a user."""

import ssl
import struct
import subprocess
from contextlib import closing

import pytest
from kafka.errors import KafkaError

from bpmn.errors import Rejection
from orchestrator.events.models import Event
from tests.support.kafka import Broker, own_broker
from tests.support.programs import require_program
from tests.support.rules import deploy_rules
from tests.support.servers import wait_until
from workers.kafka import clients

SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 17, 18, 36


def certificate(folder, name, subject):
    files = folder / f"{name}.crt", folder / f"{name}.key"
    command = [require_program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
    command += ["-addext", f"subjectAltName={subject}", "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    return tuple(map(str, files))


def serving_tls(settings, folder, subject="IP:127.0.0.1"):
    """A server's context that wants a client certificate, and settings that suit it."""
    server, client = certificate(folder, "broker", subject), certificate(folder, "bridge", "DNS:bridge")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client[0])
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(*server)
    settings.KAFKA_PROTOCOL, settings.KAFKA_CA_FILE = "SSL", server[0]
    settings.KAFKA_CERT_FILE, settings.KAFKA_KEY_FILE = client
    return context


def asking_for_password(client, broker):
    """The broker's side of SASL PLAIN. Before it has succeeded, only the question for versions gets through."""

    def read(connection):
        with connection.makefile("rb") as stream:
            return stream.read(int.from_bytes(stream.read(4)))

    def write(connection, frame):
        connection.sendall(len(frame).to_bytes(4) + frame)

    while request := read(client):
        kind, version, number = struct.unpack_from(">hh4s", request)
        if kind == API_VERSIONS:
            write(broker, request)
            write(client, read(broker))
        elif kind == SASL_HANDSHAKE:
            write(client, number + struct.pack(">hih5s", 0, 1, 5, b"PLAIN"))
        elif kind == SASL_AUTHENTICATE and b"\0bridge\0right" in request:
            success = struct.pack(">hhiq", 0, -1, 0, 0) if version < 2 else struct.pack(">bhbbqb", 0, 0, 0, 1, 0, 0)
            write(client, number + success)
            return True
        else:
            break
    return False


def relays_a_record(address, bridging, settings):
    settings.KAFKA_SERVERS = [address]
    broker = Broker(address, **clients.connection_options())
    source, target = broker.new_topic(), broker.new_topic()
    deploy_rules(f"events: {{Pay: {{}}}}\nconsume: {{{source}: {{event: Pay}}}}\npublish: {{Pay: {{topic: {target}}}}}")
    broker.send(source, [{"id": "secure"}])
    with bridging(broker):
        wait_until(Event.objects.exists, "the event")
        return b"secure" in broker.read(target, 1)[0].value


def cannot_connect():
    with pytest.raises(KafkaError), closing(clients.new_producer()) as producer:
        producer.send("any", b"1").get(5)
    return True


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(clients, "BOOTSTRAP_MS", 1500)


def test_tls_with_a_client_certificate_and_a_password(sqlite, bridging, settings, tmp_path):
    with own_broker(behind_line=True, tls=serving_tls(settings, tmp_path)) as broker:
        broker.line.gate = asking_for_password
        settings.KAFKA_PROTOCOL, settings.KAFKA_USERNAME, settings.KAFKA_PASSWORD = "SASL_SSL", "bridge", "right"
        assert relays_a_record(broker.address, bridging, settings)

        settings.KAFKA_PASSWORD = "wrong"
        assert cannot_connect()

        settings.KAFKA_PASSWORD, settings.KAFKA_CA_FILE = "right", ""
        assert cannot_connect()


def test_a_certificate_for_another_host_is_not_trusted(settings, tmp_path):
    with own_broker(behind_line=True, tls=serving_tls(settings, tmp_path, "DNS:other.invalid")) as broker:
        settings.KAFKA_SERVERS = [broker.address]
        assert cannot_connect()


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"PROTOCOL": "TLS"}, "must be one of PLAINTEXT, SSL"),
        ({"CA_FILE": "ca.pem"}, "use SSL or SASL_SSL"),
        ({"USERNAME": "bridge"}, "use SASL_SSL"),
        ({"PROTOCOL": "SSL", "CA_FILE": "absent.pem"}, "must name PEM files"),
        ({"PROTOCOL": "SASL_SSL"}, "needs CASEWRIGHT_KAFKA_USERNAME"),
        ({"PROTOCOL": "SASL_SSL", "MECHANISM": "GSSAPI"}, "must be one of PLAIN"),
    ],
)
def test_settings_that_would_not_protect_what_they_seem_to_are_refused(settings, given, advice):
    for name, value in (given | {"SERVERS": ["127.0.0.1:9092"]}).items():
        setattr(settings, f"KAFKA_{name}", value)

    with pytest.raises(Rejection, match=advice):
        clients.connection_options()
