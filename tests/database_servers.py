"""Real PostgreSQL and MariaDB servers on loopback, each in a folder of its own. The benchmark uses them too."""

import contextlib
import getpass
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

import psycopg
import pymysql

USER, PASSWORD = "shop", "s3cr@t/pä%ss"


def find(name):
    folders = [os.environ["PATH"], "/usr/sbin", *sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))[::-1]]
    return shutil.which(name, path=os.pathsep.join(folders))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def url_of(scheme, port):
    return f"{scheme}://{USER}:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/shop"


@contextlib.contextmanager
def running(command, folder, connect, stop, **how):
    """A connection to the server, once it answers."""
    log = Path(folder, "log")
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, cwd=folder, **how) as server:
        try:
            deadline = time.monotonic() + 90
            while True:
                try:
                    connection = connect()
                    break
                except (psycopg.OperationalError, pymysql.OperationalError, FileNotFoundError):
                    assert server.poll() is None, log.read_text()
                    assert time.monotonic() < deadline, log.read_text()
                    time.sleep(0.05)
            with connection:
                yield connection
        finally:
            server.send_signal(stop)


@contextlib.contextmanager
def postgresql():
    """The database's URL, and a connection that may write."""
    how = {"user": "postgres"} if os.geteuid() == 0 else {}  # It refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="postgresql-") as folder:
        Path(folder, "password").write_text(PASSWORD, encoding="utf-8")
        if how:
            shutil.chown(folder, **how)
        setup = f"-D data -U {USER} --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run([find("initdb"), *setup.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL, **how)
        create = [find("postgres"), "--single", "-F", "-D", "data", "postgres"]
        subprocess.run(create, input=b"CREATE DATABASE shop", cwd=folder, check=True, capture_output=True, **how)
        port = free_port()
        url = url_of("postgresql", port)
        command = [find("postgres"), "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", folder]
        with running(command, folder, lambda: psycopg.connect(url, autocommit=True), signal.SIGINT, **how) as admin:
            yield url, admin


@contextlib.contextmanager
def mariadb():
    """The database's URL, and a connection that may write."""
    with tempfile.TemporaryDirectory(prefix="mariadb-") as folder:
        common = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        common += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--skip-name-resolve"]
        setup = [find("mariadb-install-db"), *common, "--skip-test-db", "--auth-root-authentication-method=normal"]
        subprocess.run(setup, check=True, capture_output=True)
        port, local = free_port(), f"{folder}/socket"
        command = [find("mariadbd"), *common, "--bind-address=127.0.0.1", f"--port={port}", f"--socket={local}"]

        def connect():
            os.stat(local)
            return pymysql.connect(unix_socket=local, user="root", autocommit=True)

        with running(command, folder, connect, signal.SIGKILL) as admin:
            cursor = admin.cursor()
            cursor.execute("CREATE DATABASE shop CHARACTER SET utf8mb4")
            cursor.execute("GRANT ALL ON shop.* TO %s@'127.0.0.1' IDENTIFIED BY %s", (USER, PASSWORD))
            cursor.execute("USE shop")
            yield url_of("mysql", port), admin
