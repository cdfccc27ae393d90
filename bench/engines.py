"""The programs that the benchmark runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Engine:
    name: str
    flag: str
    location: str  # what the flag's path must be
    built: str = ""  # its name in build/, if it is this project's
    distributed: bool = True


SHOAL = Engine("Shoal", "shoal", "the shoal program", "shoal")
EARLIER = Engine("earlier Shoal", "earlier", "the shoal program of an earlier release")
GAP = Engine("GAP", "gap", "the folder of GAP's programs", distributed=False)
GEMINI = Engine("Gemini", "gemini", "the folder of Gemini's programs, toolkits/")
GRAPE = Engine("libgrape-lite", "grape", "libgrape-lite's run_app program")
LOOP = Engine("C loop", "baseline", "the shoal-baseline program", "shoal-baseline")
ALLREDUCE = Engine("MPI_Allreduce", "allreduce", "the shoal-allreduce program", "shoal-allreduce")

PEERS = [GAP, GEMINI, GRAPE]
ENGINES = [SHOAL, EARLIER, *PEERS, LOOP, ALLREDUCE]
