"""A reverse proxy that ends TLS on loopback, as an ingress or Google's load balancer does."""

import http.client
import ssl
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.forge_http import Response, serve


class HttpsProxy:
    """Like nginx by default, it sends the upstream's own name as `Host`."""

    def __init__(self):
        self.url = self.upstream = None
        self.added = {}  # headers for each request

    @classmethod
    @contextmanager
    def serving(cls, folder):
        proxy = cls()
        with serve(proxy._forward, _self_signed(folder)) as proxy.url:
            yield proxy

    def _forward(self, request):
        host = urlsplit(self.upstream).netloc
        forwarded = {"x-forwarded-proto": "https", "x-forwarded-host": request.headers["host"], "host": host}
        with closing(http.client.HTTPConnection(host, timeout=60)) as connection:
            headers = request.headers | forwarded | self.added
            connection.request(request.method, request.target, request.content or None, headers)
            answer = connection.getresponse()
            kept = {name: value for name, value in answer.getheaders() if name.lower() != "content-length"}
            return Response(answer.status, answer.read(), kept)


def _self_signed(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    (path := folder / "proxy.pem").write_bytes(
        key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        + builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context
