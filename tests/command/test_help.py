"""What the program says of itself, and how it answers a misspelt name."""
import re
import shlex
import subprocess

import pytest
from driver import BUILD, ENVIRONMENT, ROOT


def printed(*words):
    done = subprocess.run(words, env=ENVIRONMENT, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def names(*command):
    """The commands, or the flags of one."""
    return re.findall(r"^  (\S+)", printed(BUILD / "shoal", *command, "--help"), re.M)


def test_the_version_is_the_projects_and_one_rank_tells_it():
    version = re.search(r"project\(Shoal VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert printed("mpirun", "-np", "2", BUILD / "shoal", "--version") == f"shoal {version}\n"


def test_the_help_of_each_command_has_an_example_with_flags_that_it_takes():
    assert {"import", "run", "export", "check"} <= set(names())
    for command in names():
        example = shlex.split(printed(BUILD / "shoal", command, "--help").split("\nexample: ")[1])
        assert example[example.index("shoal") + 1] == command
        flags = {word for word in example[example.index(command):] if word.startswith("-")}
        needed = "--credentials" if command == "password" else "--db"
        assert {needed} <= flags <= set(names(command))


def test_help_is_given_however_it_is_asked_for(shoal):
    usage = printed(BUILD / "shoal", "run", "--help")
    assert printed(BUILD / "shoal", "run", "-h") == printed(BUILD / "shoal", "help", "run") == usage
    assert shoal.error("--quiet", "run", status=2).endswith("the command comes before its flags")


def test_the_man_page_has_every_command_and_flag(shoal):
    page = shoal.folder / shoal.write("shoal.1", printed(BUILD / "shoal", "--man"))
    shown = printed("groff", "-man", "-ww", "-Tascii", "-P-cbou", page)
    for command in names():
        assert f"shoal {command} {'[FLAG]' if command == 'password' else '--db DIR'}" in shown
        assert set(names(command)) <= set(shown.split())


@pytest.mark.parametrize("line, offered", [
    ("ex", ["export"]), ("--v", ["--version"]),
    ("import --re", ["--replace", "--rejects", "--report"]),
    ("import --dangling ''", ["fail", "skip", "create"]), ("run --format js", ["jsonl"]),
    ("run --db ''", []), ("nothing --", [])])
def test_bash_completes_commands_flags_and_choices(line, offered):
    script = """source "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2))
                _shoal "$2" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    assert printed("bash", "-c", script, "bash", ROOT / "scripts" / "completion.bash",
                   BUILD / "shoal", *shlex.split(line)).split() == offered


@pytest.mark.parametrize("words, meant", [
    (["improt"], "import"), (["--verison"], "--version"), (["version"], "--version"),
    (["run", "--keepgoing"], "--keep-going"), (["check", "--thread=2"], "--threads")])
def test_a_misspelt_command_or_flag_gets_the_nearest(shoal, words, meant):
    assert shoal.error(*words, status=2).endswith(f'; did you mean "{meant}"?')
    assert shoal.files("*") == []


def test_a_misspelt_algorithm_parameter_label_or_key_gets_the_nearest(shoal):
    shoal.ask(['g.addV("user").property("age", 1).addE("pays").property("amount", 2)'])
    shoal.refuses({text: f'did you mean "{meant}"?' for text, meant in {
        "algo(pagerank)": "page_rank",
        "algo(page_rank).params({dampening: 0.5})": "damping",
        'algo(degree).params({edge_property: "amuont"})': "amount",
        'algo(degree).params({edge_property: "@pay.amount"})': "pays",
        'algo(degree).params({columns: ["agee"]})': "age",
        "find().nodes({@usr}) as n return n": "user",
        "find().nodes({agee > 1}) as n return n": "age",
    }.items()})
