"""What a value means. A status is named only where the context says that it is one."""

import re
from typing import NamedTuple

from ctxmode.modes.debug_context.bridges.x86 import LOW_32_BITS, STRING_BYTES
from ctxmode.modes.debug_context.readers.machine import Machine
from ctxmode.modes.debug_context.readers.snapshot import Fault, number

_FLAGS = {0: "CF", 2: "PF", 4: "AF", 6: "ZF", 7: "SF", 8: "TF", 9: "IF", 10: "DF", 11: "OF", 16: "RF"}
_STATUSES = {
    0x00000000: "SUCCESS",
    0x00000102: "TIMEOUT",
    0x00000103: "PENDING",
    0x40000015: "FATAL_APP_EXIT",
    0x4000001F: "WX86_BREAKPOINT",
    0x80000001: "GUARD_PAGE_VIOLATION",
    0x80000002: "DATATYPE_MISALIGNMENT",
    0x80000003: "BREAKPOINT",
    0x80000004: "SINGLE_STEP",
    0x80000005: "BUFFER_OVERFLOW",
    0x8000001A: "NO_MORE_ENTRIES",
    0xC0000001: "UNSUCCESSFUL",
    0xC0000002: "NOT_IMPLEMENTED",
    0xC0000004: "INFO_LENGTH_MISMATCH",
    0xC0000005: "ACCESS_VIOLATION",
    0xC0000006: "IN_PAGE_ERROR",
    0xC0000008: "INVALID_HANDLE",
    0xC000000D: "INVALID_PARAMETER",
    0xC000000F: "NO_SUCH_FILE",
    0xC0000011: "END_OF_FILE",
    0xC0000017: "NO_MEMORY",
    0xC000001D: "ILLEGAL_INSTRUCTION",
    0xC0000022: "ACCESS_DENIED",
    0xC0000023: "BUFFER_TOO_SMALL",
    0xC0000025: "NONCONTINUABLE_EXCEPTION",
    0xC0000034: "OBJECT_NAME_NOT_FOUND",
    0xC0000035: "OBJECT_NAME_COLLISION",
    0xC000003A: "OBJECT_PATH_NOT_FOUND",
    0xC0000043: "SHARING_VIOLATION",
    0xC000008C: "ARRAY_BOUNDS_EXCEEDED",
    0xC000008E: "FLOAT_DIVIDE_BY_ZERO",
    0xC0000090: "FLOAT_INVALID_OPERATION",
    0xC0000094: "INTEGER_DIVIDE_BY_ZERO",
    0xC0000095: "INTEGER_OVERFLOW",
    0xC0000096: "PRIVILEGED_INSTRUCTION",
    0xC000009A: "INSUFFICIENT_RESOURCES",
    0xC00000BB: "NOT_SUPPORTED",
    0xC00000FD: "STACK_OVERFLOW",
    0xC0000135: "DLL_NOT_FOUND",
    0xC0000139: "ENTRYPOINT_NOT_FOUND",
    0xC000013A: "CONTROL_C_EXIT",
    0xC0000142: "DLL_INIT_FAILED",
    0xC0000374: "HEAP_CORRUPTION",
    0xC0000409: "STACK_BUFFER_OVERRUN",
    0xC0000417: "INVALID_CRUNTIME_PARAMETER",
    0xC0000420: "ASSERTION_FAILURE",
}
_WINDOWS_CODES = {code: f"STATUS_{name}" for code, name in _STATUSES.items()} | {
    0x80004001: "E_NOTIMPL",
    0x80004002: "E_NOINTERFACE",
    0x80004003: "E_POINTER",
    0x80004005: "E_FAIL",
    0x8000FFFF: "E_UNEXPECTED",
    0x80070005: "E_ACCESSDENIED",
    0x8007000E: "E_OUTOFMEMORY",
    0x80070057: "E_INVALIDARG",
    0xE0434352: ".NET exception",
    0xE06D7363: "C++ exception",
}
# Linux's numbers, which the `errno` module has only when we run on Linux ourselves.
_FIRST_ERRORS = (
    "PERM NOENT SRCH INTR IO NXIO 2BIG NOEXEC BADF CHILD AGAIN NOMEM ACCES FAULT NOTBLK BUSY EXIST XDEV "
    "NODEV NOTDIR ISDIR INVAL NFILE MFILE NOTTY TXTBSY FBIG NOSPC SPIPE ROFS MLINK PIPE DOM RANGE "
    "DEADLK NAMETOOLONG"
)
_LINUX_ERRORS = dict(enumerate(_FIRST_ERRORS.split(), 1))
_LINUX_ERRORS |= {98: "ADDRINUSE", 104: "CONNRESET", 110: "TIMEDOUT", 111: "CONNREFUSED"}
_SYSTEM_CALL = re.compile(r"syscall|sysenter|int \$?(?:0x80|0x2e|80h|2eh?)\b", re.IGNORECASE)
_NATIVE_CALL = re.compile(r"call\b.*(?<![A-Za-z])(?:Nt|Zw)[A-Z]\w+")
_FIRST_FAILURE = 0x80000006  # a smaller status is an ordinary number too
_MEMORY_FAULTS = (0xC0000005, 0xC0000006)
_ACCESSES = {0: "reading", 1: "writing", 8: "executing"}


class _StringKind(NamedTuple):
    """One way in which a program may hold text."""

    pattern: re.Pattern[bytes]
    codec: str
    is_chinese: bool = False


_PRINTABLE = rb"[ -~\t\r\n]"
_UTF8_CHARACTER = rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2,3}"
_UTF16_CHINESE = rb".[\x30\x4e-\x9f\xff]"
_GBK_HANZI = rb"[\xb0-\xd7][\xa1-\xfe]"  # the common ones
_GBK_PUNCTUATION = rb"[\xa1\xa3][\xa1-\xfe]"
_HAS_GBK_WORD = rb"(?=.*?(?:%b){2})" % _GBK_HANZI
_GBK_STRING = _HAS_GBK_WORD + rb"(?:%b|%b|%b)+" % (_PRINTABLE, _GBK_HANZI, _GBK_PUNCTUATION)
_UTF16_CHINESE_STRING = rb"(?:%b\0|%b){4,}" % (_PRINTABLE, _UTF16_CHINESE)
_STRING_KINDS = (
    _StringKind(re.compile(rb"(?:%b\0){3,}" % _PRINTABLE), "utf-16-le"),
    _StringKind(re.compile(rb"(?:%b|%b)+" % (_PRINTABLE, _UTF8_CHARACTER)), "utf-8"),
)
_WINDOWS_STRING_KINDS = (
    *_STRING_KINDS,
    _StringKind(re.compile(_GBK_STRING), "gbk", is_chinese=True),
    _StringKind(re.compile(_UTF16_CHINESE_STRING, re.DOTALL), "utf-16-le", is_chinese=True),
)
_ESCAPES = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r", '"': '\\"'})
_SHORTEST_STRING = 3  # bytes
_LONGEST_PART_OF_CHARACTER = 2  # bytes
_SHORTEST_UNENDED = 8  # characters
_LONGEST_SHOWN = 60  # characters


def flags(value: int) -> str:
    """The names of the flags that are set in EFLAGS."""
    names = [name for bit, name in _FLAGS.items() if value & (1 << bit)]
    return " ".join(names) or "none set"


def of_pointer(machine: Machine, address: int) -> str:
    """The place that it points to, and the string there."""
    return " ".join(filter(None, (machine.place(address), _string_at(machine, address))))


def of_register(machine: Machine, name: str, value: int, *, last_instruction: str = "") -> str:
    """Flags, a status or a pointer's target; "" for a plain number."""
    if name == "eflags":
        return flags(value)
    follows_call = _SYSTEM_CALL.match(last_instruction) or _NATIVE_CALL.match(last_instruction)
    is_result = name in ("eax", "rax") and follows_call
    negated = machine.address_space - value
    if is_result and machine.is_linux and negated in _LINUX_ERRORS:
        return f"-E{_LINUX_ERRORS[negated]}"
    target = machine.place(value) if name in ("eip", "rip") else of_pointer(machine, value)
    code = value & LOW_32_BITS
    fits_in_32_bits = value >> 32 in (0, LOW_32_BITS)
    is_status = is_result or (code >= _FIRST_FAILURE and not target)
    if machine.is_windows and is_status and fits_in_32_bits:
        return _WINDOWS_CODES.get(code, target)
    return target


def of_fault(fault: Fault) -> str:
    """Such as `STATUS_ACCESS_VIOLATION 0xC0000005 writing 0x0`."""
    name = fault.name
    code = None
    parts = []
    if fault.code is not None:
        code = number(fault.code) & LOW_32_BITS
        parts.append(f"0x{code:08X}")
    if code and not name:
        name = _WINDOWS_CODES.get(code, "")
    if code in _MEMORY_FAULTS and len(fault.parameters) > 1:
        access, address = map(number, fault.parameters[:2])
        parts.append(f"{_ACCESSES.get(access, 'accessing')} {address:#x}")
    elif fault.accessed is not None:
        parts.append(f"accessing {number(fault.accessed):#x}")
    return " ".join(filter(None, (name, *parts)))


def _string_at(machine: Machine, address: int) -> str:
    """Short runs of printable bytes are everywhere, so one counts only if it ends as a string does."""
    data = machine.read(address, STRING_BYTES)
    kinds = _WINDOWS_STRING_KINDS if machine.is_windows else _STRING_KINDS
    for kind in kinds:
        match = kind.pattern.match(data)
        if not match or match.end() < _SHORTEST_STRING:
            continue
        text = match[0].decode(kind.codec, "ignore")
        rest = data[match.end() :]
        is_ended = rest.startswith(b"\0")
        runs_on = len(rest) <= _LONGEST_PART_OF_CHARACTER and len(text) >= _SHORTEST_UNENDED
        if not is_ended and not runs_on:
            continue
        is_pointer = match.end() <= machine.word_size and machine.place(machine.word_at(address) or 0)
        if is_pointer or (kind.is_chinese and not _is_common_chinese(text)):
            continue
        return _literal(text, is_wide=kind.codec == "utf-16-le", is_cut=not is_ended)
    return ""


def _is_common_chinese(text: str) -> bool:
    """Almost any two bytes are some Chinese character, but few are a common one."""
    return text.encode("gb2312", "ignore").decode("gb2312") == text


def _literal(text: str, *, is_wide: bool, is_cut: bool) -> str:
    """As C writes it."""
    literal = f'"{text[:_LONGEST_SHOWN].translate(_ESCAPES)}"'
    if is_wide:
        literal = "L" + literal
    if is_cut or len(text) > _LONGEST_SHOWN:
        literal += "…"
    return literal
