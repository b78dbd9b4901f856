"""What a value means. A status is named only where the context says that it is one."""

import re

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
_WINDOWS = {code: f"STATUS_{name}" for code, name in _STATUSES.items()} | {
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
_LINUX = dict(enumerate(_FIRST_ERRORS.split(), 1))
_LINUX |= {98: "ADDRINUSE", 104: "CONNRESET", 110: "TIMEDOUT", 111: "CONNREFUSED"}
_SYSTEM_CALL = re.compile(r"syscall|sysenter|int \$?(?:0x80|0x2e|80h|2eh?)\b", re.IGNORECASE)
_NATIVE_CALL = re.compile(r"call\b.*(?<![A-Za-z])(?:Nt|Zw)[A-Z]\w+")
_LONGEST_STRING = 96  # bytes
_HANZI = rb"[\xb0-\xd7][\xa1-\xfe]"  # the common ones, in GBK
_STRINGS = (
    (re.compile(rb"(?:[ -~\t\r\n]\0){3,}"), "utf-16-le"),
    (re.compile(rb"(?:[ -~\t\r\n]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2,3})+"), "utf-8"),
)
_CHINESE_ON_WINDOWS = (
    (re.compile(rb"(?=.*?(?:%b){2})(?:[ -~\t\r\n]|%b|[\xa1\xa3][\xa1-\xfe])+" % (_HANZI, _HANZI)), "gbk"),
    (re.compile(rb"(?s)(?:[ -~\t\r\n]\0|.[\x30\x4e-\x9f\xff]){4,}"), "utf-16-le"),
)
_ACCESSES = {0: "reading", 1: "writing", 8: "executing"}


def flags(value: int) -> str:
    return " ".join(name for bit, name in _FLAGS.items() if value >> bit & 1) or "none set"


def pointed_to(machine: Machine, value: int) -> str:
    return " ".join(filter(None, (machine.place(value), _string_at(machine, value))))


def _string_at(machine: Machine, address: int) -> str:
    """Short runs of printable bytes are everywhere, so one counts only if it ends as a string does."""
    data = machine.read(address, _LONGEST_STRING)
    for pattern, codec in (*_STRINGS, *_CHINESE_ON_WINDOWS) if machine.is_windows else _STRINGS:
        if found := pattern.match(data):
            rest, text = data[found.end() :], found[0].decode(codec, "ignore")
            is_cut = len(rest) < 3 and not rest.startswith(b"\0") and len(text) > 7
            is_pointer = len(found[0]) <= machine.word and machine.place(machine.word_at(address) or 0)
            # Almost any two bytes are some Chinese character, but few are a common one.
            is_chinese = (pattern, codec) in _CHINESE_ON_WINDOWS
            is_rare = is_chinese and text.encode("gb2312", "ignore").decode("gb2312") != text
            if (is_cut or rest.startswith(b"\0")) and len(found[0]) >= 3 and not (is_pointer or is_rare):
                escaped = text[:60].translate({9: "\\t", 10: "\\n", 13: "\\r", 34: '\\"'})
                return "L" * (codec == "utf-16-le") + f'"{escaped}"' + "…" * (is_cut or len(text) > 60)
    return ""


def of_register(machine: Machine, name: str, value: int, last_instruction: str) -> str:
    if name == "eflags":
        return flags(value)
    is_result, system = name in ("eax", "rax"), machine.snapshot.os.lower()
    returned = is_result and (_SYSTEM_CALL.match(last_instruction) or _NATIVE_CALL.match(last_instruction))
    if returned and system == "linux" and (error := _LINUX.get((1 << machine.bits) - value)):
        return f"-E{error}"
    pointed = machine.place(value) if name in ("eip", "rip") else pointed_to(machine, value)
    low = value & 0xFFFFFFFF
    # Small statuses are ordinary numbers too; a failure's code is hardly ever anything else.
    is_status = returned or (low > 0x80000005 and not pointed)
    if machine.is_windows and is_status and value >> 32 in (0, 0xFFFFFFFF):
        return _WINDOWS.get(low, pointed)
    return pointed


def of_fault(machine: Machine, fault: Fault) -> str:
    code = None if fault.code is None else number(fault.code) & 0xFFFFFFFF
    name = fault.name or (_WINDOWS.get(code, "") if code else "")
    parts = [name, "" if code is None else f"0x{code:08X}"]
    if code in (0xC0000005, 0xC0000006) and len(fault.parameters) > 1:
        access, address = map(number, fault.parameters[:2])
        parts.append(f"{_ACCESSES.get(access, 'accessing')} {address:#x}")
    elif fault.accessed is not None:
        parts.append(f"accessing {number(fault.accessed):#x}")
    return " ".join(filter(None, parts))
