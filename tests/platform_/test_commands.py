"""What all commands have in common."""

import subprocess

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.support import home
from tests.support.instance import free_port


def test_help_lists_only_pegboards_own_commands(instance):
    listed = instance().run("help").stdout
    assert all(f"  {name} " in listed for name in ("serve", "worker", "backup", "restore"))
    assert "makemigrations" not in listed


def test_a_mistyped_command_gets_the_nearest(instance):
    done = instance().run("bakup", check=False)
    assert (done.returncode, done.stderr) == (
        1,
        "pegboard: There is no command 'bakup'. Did you mean backup?\n",
    )


@pytest.mark.parametrize(
    "command", ["backup b", "export a/b", "rotate-secret-key", "user password a@example.test", "dbshell"]
)
def test_a_mistyped_data_folder_is_named_and_not_made(instance, command):
    pegboard = instance()
    done = pegboard.run(*command.split(), check=False)
    assert done.returncode == 1 and f"no Pegboard instance in {pegboard.data_dir}." in done.stderr
    assert [path.name for path in pegboard.folder.iterdir()] == ["output"]


def test_a_database_without_an_instance_is_left_empty(instance, empty_database):
    pegboard = instance(env={"PEGBOARD_DATABASE_URL": empty_database, "PEGBOARD_SECRET_KEY": "key"})
    assert "no Pegboard instance in the database" in pegboard.run("backup", "b", check=False).stderr
    assert pegboard.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("OWNER {} TEMPLATE template0 LOCALE 'C' ENCODING 'LATIN1'", "needs UTF8"),
        ("", "must own the database"),
    ],
)
def test_an_unfit_database_is_refused_with_advice(instance, database, empty_database, options, advice):
    role = conninfo_to_dict(empty_database)["user"]
    with psycopg.connect(database, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE unfit {options.format(role)}")
        try:
            pegboard = instance(env={"PEGBOARD_DATABASE_URL": make_conninfo(empty_database, dbname="unfit")})
            said = pegboard.run("apply", "-", check=False).stderr
        finally:
            admin.execute("DROP DATABASE unfit WITH (FORCE)")
    assert advice in said and said.count("\n") == 1


def test_a_database_that_is_away_is_one_line_without_the_password(instance):
    url = f"postgresql://pegboard:CANARY@127.0.0.1:{free_port()}/pegboard"
    done = instance(env={"PEGBOARD_DATABASE_URL": url}).run("apply", "-", check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("pegboard: Cannot use the database:") and done.stderr.count("\n") == 1
    assert "CANARY" not in done.stderr


def test_another_secret_key_is_refused(instance):
    pegboard = instance(env=home.shared_settings() | {"PEGBOARD_SECRET_KEY": "another"})
    for command in (["serve", "--port", 0], ["worker"], ["backup", "b"]):
        done = pegboard.run(*command, check=False)
        assert done.returncode == 1
        assert "PEGBOARD_SECRET_KEY" in done.stderr and done.stderr.count("\n") == 1


def test_commands_that_start_together_share_one_new_cluster_and_the_last_stops_it(instance, tmp_path):
    # Closed to other accounts, longer than a socket's path may be, and awkward to quote.
    closed = tmp_path / "closed"
    closed.mkdir(mode=0o700)
    pegboard = instance(data_dir=closed / ("it's a long, long é path " * 5).strip())
    manifest = tmp_path / "server.yaml"
    manifest.write_text("workspace: acme\nserver: main")
    apply = [*pegboard.program, "apply", manifest]
    commands = [subprocess.Popen(apply, env=pegboard.env, stderr=subprocess.PIPE, text=True) for _ in "abc"]
    said = "".join(command.communicate()[1] for command in commands)
    assert said == f"Made a new instance in {pegboard.data_dir}.\n"
    assert [command.returncode for command in commands] == [0, 0, 0]
    assert pegboard.postgres is None
    assert closed.stat().st_mode & 0o777 == 0o700
    assert not any(path.stat().st_mode & 0o077 for path in [pegboard.data_dir, *pegboard.data_dir.iterdir()])
