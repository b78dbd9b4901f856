import os
import subprocess

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")


def shell(line):
    return subprocess.run(["sh", "-c", line], capture_output=True, text=True, timeout=60)


def test_an_endless_command_stops_once_its_reader_has_gone(project):
    assert shell("ctxmode run -- yes | head -1").stdout == "y\n"


def test_switched_off_the_command_has_its_own_streams(project):
    done = shell("CTXMODE_OFF=1 ctxmode run -- sh -c 'test -f /dev/fd/1 && exit 7' > out")
    assert done.returncode == 7


def test_output_that_cannot_be_written_keeps_the_exit_code(project):
    done = shell("ctxmode run -- sh -c 'echo a; exit 7' 1< /dev/null")
    assert done.returncode == 7 and done.stderr.startswith("ctxmode: cannot print")


def test_a_script_without_a_first_line_runs_as_in_a_shell(project):
    assert shell("echo 'echo $1' > s; chmod +x s; ctxmode run -- ./s 'a b'").stdout == "a b\n"


def test_a_daemon_that_it_starts_lives_on_and_keeps_its_log(project):
    daemon = "(until [ -e go ]; do sleep 0.05; done; echo late; echo late >&2; touch lived) & echo started"
    wait = "for n in $(seq 200); do [ -e lived ] && grep -q late log && break; sleep 0.05; done"
    shell(f"ctxmode run -- sh -c '{daemon}' > log; touch go; {wait}")
    assert (project / "log").read_text() == "started\nlate\n" and (project / "lived").exists()


def test_a_stream_that_does_not_block_gets_everything(project):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    process = subprocess.Popen(["ctxmode", "run", "--budget", "900000", "--", "seq", "99999"], stdout=writer)
    os.close(writer)
    with open(reader, "rb") as output:
        assert len(output.read().split()) == 99999 and process.wait() == 0


def test_the_command_inherits_no_variable_of_ours(project):
    done = shell("unset OPENBLAS_NUM_THREADS; ctxmode run -- sh -c 'echo ${OPENBLAS_NUM_THREADS-unset}'")
    assert done.stdout == "unset\n"


@pytest.mark.parametrize("stream", [1, 2])
def test_a_slow_filters_late_output_reaches_a_pipe(project, stream):
    script = f"echo early >&{stream}; (until [ -e go ]; do sleep 0.05; done; echo late >&{stream}) &"
    done = shell(f"ctxmode run -- sh -c '{script}'; touch go")
    assert (done.stdout if stream == 1 else done.stderr) == "early\nlate\n"


def test_nothing_is_lost_or_reordered_while_the_pipe_changes_hands(project):
    script = "(n=0; while [ $n -lt 200 ]; do n=$((n+1)); echo $n; sleep 0.01; done) &"
    assert shell(f"ctxmode run -- sh -c '{script}'").stdout.split() == [str(n + 1) for n in range(200)]
