import subprocess

from driver import BUILD, ENVIRONMENT, ROOT


def test_the_example_prints_the_highest_ranks(shoal):
    shoal.ok("import", ROOT / "examples/ports.csv", ROOT / "examples/routes.csv")
    [top] = shoal.ask(["algo(page_rank).params({order: 'desc', limit: 3})"])
    printed = subprocess.check_output(["mpirun", "-np", "2", BUILD / "shoal-embed", "db"],
                                      cwd=shoal.folder, env=ENVIRONMENT, text=True, timeout=120)
    assert printed.splitlines() == [f"{row['_id']} has rank {row['rank']:.4f}" for row in top]


def test_numbers_do_not_depend_on_the_locale_that_a_program_sets(shoal):
    source = shoal.write("locale.c", """
        #include <locale.h>
        #include <stdlib.h>
        __attribute__((constructor)) static void set_locale(void) {
            if (!setlocale(LC_ALL, "comma") || *localeconv()->decimal_point != ',') abort();
        }""")
    for line in (["cc", "-shared", "-fPIC", source, "-o", "locale.so"],
                 ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./comma"]):
        subprocess.run(line, cwd=shoal.folder, check=True, timeout=120)
    env = {"LD_PRELOAD": str(shoal.folder / "locale.so"), "LOCPATH": str(shoal.folder)}
    assert shoal.ask(["g.inject(1.5f, 2.5e300, '0.12345678901234567').asNumber()"], env=env) == [
        [1.5, 2.5e300, 0.12345678901234567]]
