"""A pytest plugin that skips a test, by name, for what a base install or Wine lacks. In CI, nothing may."""

import ctypes
import os
import shutil
import socket
from importlib.util import find_spec
from pathlib import Path

import pytest

IS_WINE = os.name == "nt" and hasattr(ctypes.windll.ntdll, "wine_get_version")

windows_only = pytest.mark.skipif(os.name != "nt", reason="only on Windows")
needs_launcher = pytest.mark.skipif(os.name == "nt", reason="Windows has no shell launcher, and so no prefix")

# What the extras and the dev group bring.
OPTIONAL_MODULES = {
    *("grpc", "prometheus_client", "rfc8785", "psycopg", "redis", "sqlalchemy", "capstone"),
    *("httptools", "PIL"),
    *("huggingface_hub", "onnxruntime", "tokenizers", "pypdfium2", "python_calamine", "rapidocr"),
    *("agents", "anthropic", "confluent_kafka", "docx", "fastapi", "jsonpatch", "langchain"),
    *("langchain_core", "langchain_openai", "openai", "openpyxl", "playwright", "pptx", "pymysql"),
}


def need_programs(*names):
    """Skip this test unless they are on the PATH."""
    missing = [name for name in names if not shutil.which(name)]
    if missing and not os.environ.get("CI"):
        pytest.skip(f"not on the PATH: {', '.join(missing)}")


def need_modules(*names):
    """Skip this test unless they are installed. For what the product imports only if it is there."""
    missing = [name for name in names if not find_spec(name)]
    if missing and not os.environ.get("CI"):
        pytest.skip(f"{missing[0]} is not installed")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if report.failed:
        _skip_if_lacking(report, report.call, collector.path)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed:
        _skip_if_lacking(report, call, item.path)
    return report


def _skip_if_lacking(report, call, file):
    if os.environ.get("CI") or not call.excinfo:
        return
    error = call.excinfo.value
    while error and not isinstance(error, ModuleNotFoundError):
        error = error.__cause__ or error.__context__
    if error and error.name in OPTIONAL_MODULES:
        report.outcome = "skipped"
        report.longrepr = (str(file), 0, f"Skipped: {error.name} is not installed")


@pytest.fixture(autouse=os.name == "nt")
def skip_without_symbolic_links(monkeypatch):
    """Windows makes them only with a privilege, and Wine reports success and makes none."""
    make_link = Path.symlink_to

    def make_link_or_skip(link, *arguments, **options):
        if link.name.endswith("current"):
            return  # pytest's own, to its latest temporary folder
        try:
            make_link(link, *arguments, **options)
        except OSError as error:
            pytest.skip(f"no symbolic links: {error.strerror}")
        if not link.is_symlink():
            pytest.skip("Wine has no symbolic links")

    monkeypatch.setattr(Path, "symlink_to", make_link_or_skip)


@pytest.fixture(autouse=IS_WINE)
def without_keep_alive_options(monkeypatch):
    """Wine 8 refuses them, and Anthropic's SDK sets those that Python names."""
    for name in ("TCP_KEEPIDLE", "TCP_KEEPINTVL", "TCP_KEEPCNT"):
        monkeypatch.delattr(socket, name, raising=False)
