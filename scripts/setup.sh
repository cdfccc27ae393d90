# The packages and functions that the scripts and .ci/run share. Sourcing moves to the root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

BUILD_PACKAGES=(build-essential cmake ninja-build pkg-config libopenmpi-dev openmpi-bin
                libprotobuf-c-dev protobuf-c-compiler libzstd-dev zlib1g-dev libxxhash-dev
                libyajl-dev libexpat1-dev libpcre2-dev libutf8proc-dev libgmp-dev libedit-dev tzdata
                libbz2-dev liblz4-dev libsnappy-dev libwebsockets-dev libssl-dev)
TEST_PACKAGES=(libcmocka-dev python3-pytest python3-hypothesis python3-networkx
               python3-pytest-xdist python3-numpy python3-scipy python3-pexpect groff-base
               python3-igraph python3-lz4 python3-snappy time zstd iproute2 python3-pandas locales
               openssl python3-dev python3-mpi4py strace)

# The Python that sees the packages above, whichever comes first on PATH.
PYTHON=/usr/bin/python3

# Open MPI otherwise refuses root, and more ranks than physical cores.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1

# install_missing PACKAGE...
install_missing() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu; assuming that you have the equivalents of: $*" >&2
        return
    fi

    local package missing=()
    for package in "$@"; do
        if ! grep -qx installed < <(dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>&1); then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} == 0)); then
        return
    fi

    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        apt=(sudo "${apt[@]}")
    fi
    echo "Installing ${missing[*]}" >&2
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# build [CMAKE_OPTION...]. Builds into $SHOAL_BUILD, by default build/. A folder that exists keeps
# its generator and its other options.
build() {
    CMAKE_GENERATOR=Ninja cmake -S . -B "${SHOAL_BUILD:-build}" --log-level=WARNING "$@"
    cmake --build "${SHOAL_BUILD:-build}" --parallel "$(nproc)"
}
