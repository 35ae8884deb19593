"""A PostgreSQL and a Mosquitto of the tests' own, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from stations import eventually, free_port
from support import INSPECT, needs


def certify(folder):
    """Write a `cert` for loopback that signs itself, and its `key`."""
    command = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=x"
    subprocess.run([*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=folder, check=True)


class Server:
    def __enter__(self):
        in_memory = "/dev/shm" if shutil.disk_usage("/dev/shm").free > 10**9 else None  # thousands of small files
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="passline-server-", dir=in_memory)), free_port()
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self.process = self.launch()
        eventually(self.answers)

    def stop(self):
        self.process.send_signal(self.CRASH)
        self.process.wait()


class Postgres(Server):
    CRASH = signal.SIGQUIT

    def prepare(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        needs(found, "install postgresql")
        self.programs, self.numbers = found[-1].parent, count()
        self.options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(self.folder, "postgres")
            self.options["user"] = "postgres"
        command = [found[-1], "-D", "data", "-U", "passline", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(command, check=True, **self.options)

    def launch(self):
        command = [self.programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return subprocess.Popen(command, **self.options)

    def answers(self):
        return self.client("pg_isready").returncode == 0

    def client(self, program, *arguments):
        where = "-h", "127.0.0.1", "-p", str(self.port), "-U", "passline"
        return subprocess.run([self.programs / program, *where, *arguments], capture_output=True)

    def new_database(self):
        self.client("createdb", name := f"records{next(self.numbers)}").check_returncode()
        return f"postgresql://passline:not-for-logs@127.0.0.1:{self.port}/{name}"


class Mosquitto(Server):
    """It lets anyone use the topics under `plant`, and no others."""

    CRASH = signal.SIGTERM

    def prepare(self):
        self.program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        needs(self.program, "install mosquitto")
        (self.folder / "acl").write_text("topic plant/#\n")
        self.tls_port = free_port()
        certify(self.folder)
        lines = [f"listener {self.tls_port} 127.0.0.1", "certfile cert", "keyfile key"]
        lines += [f"listener {self.port} 127.0.0.1", "allow_anonymous true", "acl_file acl"]
        (self.folder / "conf").write_text("\n".join([*lines, "user root", "log_dest none", ""]))

    def launch(self):
        return subprocess.Popen([self.program, "-c", "conf"], cwd=self.folder)

    def answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


@contextmanager
def serving(*options):
    """`inspect serve` in the current folder. It gives the address and the process."""
    with Path("serve.log").open("w") as log:
        process = subprocess.Popen([INSPECT, "serve", "--port", "0", *options], stdout=subprocess.PIPE, stderr=log)
    with process:
        try:
            yield process.stdout.readline().decode().split()[-1], process
        finally:
            process.terminate()
    assert "Traceback" not in Path("serve.log").read_text()
