"""Arm NN's protocol a second time, sharing nothing with opline's codec, and strict about layout."""

import struct
from collections import defaultdict

METADATA, ACKNOWLEDGE, DIRECTORY, REQUEST, SELECTION = (id << 16 for id in range(5))
ACTIVATE, DEACTIVATE = 0x60000, 0x70000
DECLARATIONS, MESSAGES, CAPTURE = 0x04000000, 0x04010000, 0x0C000000
LABEL, ENTITY, EVENT_CLASS, LINK, EVENT = range(5)
FIELDS = {LABEL: "Q", ENTITY: "Q", EVENT_CLASS: "QQ", LINK: "IQQQQ", EVENT: "QIQ"}


def frame(kind, body=b"", order="<"):
    return struct.pack(f"{order}II", kind, len(body)) + body


def selection(period_us, *uids):
    return frame(SELECTION, struct.pack(f"<I{len(uids)}H", period_us, *uids))


def packets(stream):
    """The offset, kind and body of each one that is whole."""
    offset = 0
    while offset + 8 <= len(stream):
        kind, size = struct.unpack_from("<II", stream, offset)
        if offset + 8 + size > len(stream):
            return
        yield offset, kind, stream[offset + 8 : offset + 8 + size]
        offset += 8 + size


def bodies(stream, wanted):
    return [body for _, kind, body in packets(stream) if kind == wanted]


def words(body, offset, count):
    return struct.unpack_from(f"<{count}I", body, offset)


def string(body, offset):
    """The text, and the offset after it."""
    (count,) = words(body, offset, 1)
    end = offset + 4 + -(-count // 4) * 4
    assert end <= len(body) and set(body[offset + 3 + count : end]) == {0}
    return body[offset + 4 : offset + 3 + count].decode("ascii"), end


def metadata(body):
    magic, version, largest, pid, *texts, table, reserved = words(body, 0, 10)
    assert min(*texts, table) >= 40
    count = words(body, table, 1)[0] >> 16
    assert table + 4 + 8 * count == len(body)
    return {
        "fixed": (magic, version, largest, reserved, words(body, table + 4, 2 * count)),
        "pid": pid,
        "texts": [body[at : body.index(0, at)].decode("ascii") for at in texts],
    }


def counters(body):
    def records(count, table):
        return [table + entry for entry in words(body, table, count >> 16)]

    def named(count, table):
        found = {0: None}
        for at in records(count, table):
            uid, name = words(body, at, 2)
            found[uid >> 16] = string(body, at + name)[0]
        return found

    header = words(body, 0, 6)
    devices, sets = named(*header[:2]), named(*header[2:4])
    found = []
    for category in records(*header[4:]):
        count, table, name = words(body, category, 3)
        for at in records(count, category + table):
            uids, owners, kind, multiplier, *texts = struct.unpack_from("<IIIdIII", body, at)
            found.append(
                {
                    "uids": list(range(uids & 0xFFFF, (uids >> 16) + 1)),
                    "category": string(body, category + name)[0],
                    "texts": [text and string(body, at + text)[0] for text in texts],
                    "owners": (devices[owners >> 16], sets[owners & 0xFFFF]),
                    "absolute": kind >> 16,
                    "multiplier": multiplier,
                    "offsets": (table, texts[0]),
                }
            )
    return sorted(found, key=lambda counter: counter["uids"])


def counter_sums(stream):
    sums = defaultdict(int)
    for body in bodies(stream, CAPTURE):
        for uid, value in struct.iter_unpack("<HI", body[8:]):
            sums[uid] += value
    return dict(sums)


def messages(stream):
    for body in bodies(stream, MESSAGES):
        assert len(body) + 8 <= 4096
        offset = 0
        while offset < len(body):
            (kind,) = words(body, offset, 1)
            fields = struct.unpack_from(f"<I{FIELDS[kind]}", body, offset)
            offset += struct.calcsize(f"<I{FIELDS[kind]}")
            if kind == LABEL:
                text, offset = string(body, offset)
                fields += (text,)
            yield fields


class Timeline:
    """Fails on any reference to what has not been declared yet."""

    def __init__(self, stream):
        self.labels, self.types, self.links = {}, {}, []
        for kind, *fields in messages(stream):
            if kind == LABEL:
                self.labels[fields[0]] = fields[1]
                self.types[fields[0]] = "label"
            elif kind == EVENT_CLASS:
                self.labels[fields[0]] = self.labels[fields[1]]
            elif kind == LINK:
                link_type, _, head, tail, attribute = fields
                assert head in self.types and tail in self.types
                if self.labels[attribute] == "type":
                    self.types[head] = self.labels[tail]
                self.links.append((link_type, head, tail, self.labels[attribute]))
            else:
                self.types.setdefault(fields[-1], "event" if kind == EVENT else None)

    def grammar(self):
        return {
            (kind, self.types[head], self.types[tail], meaning)
            for kind, head, tail, meaning in self.links
        }

    def count(self, entity_type, meaning):
        return sum(self.types[h] == entity_type and m == meaning for _, h, _, m in self.links)


def big_endian(stream):
    """The greeting and the timeline, as a client of that byte order would send them."""

    def text(value):
        return struct.pack(">I", len(value) + 1) + value.encode() + bytes(4 - len(value) % 4)

    def swapped(data):
        return struct.pack(f">{len(data) // 4}I", *words(data, 0, len(data) // 4))

    greeting = bodies(stream, METADATA)[0]
    table = words(greeting, 32, 1)[0]
    out = frame(
        METADATA, swapped(greeting[:40]) + greeting[40:table] + swapped(greeting[table:]), ">"
    )
    for kind, *fields in messages(stream):
        tail = text(fields.pop()) if kind == LABEL else b""
        out += frame(MESSAGES, struct.pack(f">I{FIELDS[kind]}", kind, *fields) + tail, ">")
    return out
