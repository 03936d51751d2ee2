"""A SIP caller on loopback, for what sipp can't be made to send."""

import re


class Phone:
    def __init__(self, udp, proxy_port):
        self._udp, self._proxy, self._sent = udp, ("127.0.0.1", proxy_port), 0
        self._answered = []
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(30)
        self._port = udp.getsockname()[1]

    def call(self, uri=b"sip:555@127.0.0.1", call_id=None, header=b"Subject: -", copies=1):
        """Gives the final reply. An answered call stays up until `hang_up`."""
        headers = [
            b"To: <%s>" % uri,
            b"Call-ID: %s" % (call_id or b"%d-%d" % (self._port, self._sent)),
            b"Contact: <sip:phone@127.0.0.1:%d>" % self._port,
            header,
        ]
        reply = self._request(b"INVITE", uri, headers, copies)
        if reply.startswith(b"SIP/2.0 200"):
            self._answered.append(reply)
        return reply

    def status(self, **call):
        return int(self.call(**call).split()[1])

    def hang_up(self, calls):
        """The oldest ones."""
        for _ in range(calls):
            reply = self._answered.pop(0)
            dialog = re.findall(rb"^(?:To|Call-ID|Record-Route):[^\r]*", reply, re.MULTILINE)
            headers = [each.removeprefix(b"Record-") for each in dialog]
            contact = re.search(rb"Contact: <(.*?)>", reply)[1]
            assert self._request(b"BYE", contact, headers).startswith(b"SIP/2.0 200")

    def _request(self, method, uri, headers, copies=1):
        self._sent += 1
        branch = b"branch=z9hG4bK-%d-%d." % (self._port, self._sent)
        lines = [
            b"%s %s SIP/2.0" % (method, uri),
            b"Via: SIP/2.0/UDP 127.0.0.1:%d;%s" % (self._port, branch),
            b"From: <sip:phone@127.0.0.1>;tag=1",
            b"CSeq: %d %s" % (self._sent, method),
            *headers,
            b"Content-Length: 0\r\n\r\n",
        ]
        for _ in range(copies):
            self._udp.sendto(b"\r\n".join(lines), self._proxy)
        while branch not in (reply := self._udp.recv(65_536)) or reply.startswith(b"SIP/2.0 1"):
            pass
        return reply
