#!/usr/bin/env bash
# Builds gpulua, first installing what is missing, and then runs, tests or lints it.
set -euo pipefail

usage() {
    cat <<'EOF'
usage: scripts/build.sh [gpu_on | gpu_off] [COMMAND]

  (none)          build build/gpulua
  run ARGS...     build, then run gpulua with these arguments
  test [ARGS...]  build, then run all the tests; with arguments, only `gpulua test ARGS...`
  lint [FILES...] run the formatter's check and the linters, on everything unless files are named
  ci              lint, test, and test again under AddressSanitizer and UndefinedBehaviorSanitizer

  gpu_on          require CUDA: fail without a toolkit to build with or a GPU to run on
  gpu_off         leave CUDA out, building in build-cpu/
EOF
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/gpulua-tools
folder=$root/build
cuda=AUTO
cmake_options=()

# The script's own words go to stderr, which leaves stdout to the program that it runs.
say() { echo "build.sh: $*" >&2; }
die() { say "$*"; exit 1; }

# ---- Installing ----

missing=()

# need PACKAGE COMMAND...: notes the package as missing unless the command succeeds.
need() { "${@:2}" >/dev/null 2>&1 || missing+=("$1"); }

has_lua() { pkg-config --exists lua5.4 || pkg-config --exists lua-5.4 || pkg-config --exists 'lua >= 5.4'; }
has_openblas() { PATH=$PATH:/sbin ldconfig -p | grep -F libopenblas.so; }

install_missing() {
    ((${#missing[@]} > 0)) || return 0
    command -v apt-get >/dev/null || die "please install what Debian calls: ${missing[*]}"
    say "installing ${missing[*]}"
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "please run, as root: apt-get install ${missing[*]}"
        as_root=(sudo "${as_root[@]}")
    fi
    "${as_root[@]}" apt-get -qq update >&2 || say "the package lists could not all be updated; trying anyway"
    "${as_root[@]}" apt-get -qq -y --no-install-recommends install "${missing[@]}" >&2
    missing=()
}

install_for_build() {
    need build-essential command -v "${CC:-cc}"
    need cmake command -v cmake
    need ninja-build command -v ninja
    need pkg-config command -v pkg-config
    need liblua5.4-dev has_lua
    need libedit-dev pkg-config --exists libedit
    need libjansson-dev pkg-config --exists jansson
    # OpenBLAS is only a baseline, opened at run time: where apt cannot bring it, the build goes on without.
    if command -v apt-get >/dev/null; then need libopenblas0 has_openblas; fi
    install_missing
}

install_linters() {
    need clang-format command -v clang-format
    need clang-tidy command -v clang-tidy
    need lua-check command -v luacheck
    need shellcheck command -v shellcheck
    install_missing
    PATH=$PATH:$tools/bin
    command -v lua-language-server >/dev/null && return
    command -v micromamba >/dev/null ||
        die "please put lua-language-server on PATH, or micromamba, which can fetch it from conda-forge"
    say "installing lua-language-server in $tools"
    micromamba create --quiet --yes --prefix "$tools" --channel conda-forge lua-language-server >&2
}

# ---- Building ----

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { echo "$output" >&2; return 1; }
}

configure() {
    install_for_build
    if [[ ! -f $folder/CMakeCache.txt ]]; then
        cmake -S "$root" -B "$folder" -G Ninja -DGPULUA_CUDA=$cuda "${cmake_options[@]}" >&2
    else
        quietly cmake -S "$root" -B "$folder" -DGPULUA_CUDA=$cuda "${cmake_options[@]}"
    fi
}

build() {
    configure
    cmake --build "$folder" --parallel "$(nproc)" "$@" >&2
}

# ---- Testing ----

# Runs the C tests and the Lua tests, and ends with one line of totals. A C test skips by exiting with 77.
run_tests() {
    local passed=0 failed=0 skipped=0 source code
    for source in "$root"/tests/c/*.c; do
        [[ -f $source ]] || continue
        code=0
        (cd "$root" && timeout 300 "$folder/tests/$(basename "$source" .c)") || code=$?
        case $code in
        0) echo "ok    ${source#"$root"/}"; passed=$((passed + 1)) ;;
        77) echo "skip  ${source#"$root"/}"; skipped=$((skipped + 1)) ;;
        *) echo "FAIL  ${source#"$root"/} (exit code $code)"; failed=$((failed + 1)) ;;
        esac
    done
    (cd "$root" && "$folder/gpulua" test tests) |
        awk -v passed=$passed -v failed=$failed -v skipped=$skipped '
            /^[0-9]+ passed, [0-9]+ failed, [0-9]+ skipped$/ { passed += $1; failed += $3; skipped += $5; next }
            { print; fflush() }
            END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped; exit (failed > 0) }'
}

# ---- Linting ----

# with_files PATTERN COMMAND...: runs the command on those of `files` that match, a batch on each core.
with_files() {
    local batch=$((${#files[@]} / $(nproc) / 8 + 1))
    printf '%s\0' "${files[@]}" | { grep -zE "$1" || true; } | xargs -0r -P "$(nproc)" -n $batch "${@:2}"
}

# clang-tidy counts aloud the warnings in system headers, which it does not show.
tidy() {
    with_files '\.c$' clang-tidy --quiet -p "$folder" 2>&1 | { grep -v ' generated\.$' || true; }
}

lint() {
    install_linters
    configure
    local files=() file faults=()
    for file in "$@"; do files+=("$(realpath -e --relative-to="$root" "$file")"); done
    cd "$root"
    if (($# == 0)); then
        mapfile -d '' files < <(find . \( -name .git -o -path './build*' \) -prune -o -type f -printf '%P\0')
    fi
    with_files '\.(c|h|cu|cuh)$' clang-format --dry-run --Werror || faults+=(clang-format)
    with_files '\.lua$' luacheck --quiet --formatter plain || faults+=(luacheck)
    with_files '\.sh$|^\.ci/run$' shellcheck || faults+=(shellcheck)
    tidy || faults+=(clang-tidy)
    if (($# == 0)); then # it reads the whole tree or nothing
        quietly lua-language-server --check . --checklevel Warning \
            --logpath "$folder/luals/log" --metapath "$folder/luals/meta" || faults+=(lua-language-server)
    fi
    ((${#faults[@]} == 0)) || die "findings from: ${faults[*]}"
    say "the linters found nothing"
}

# The sanitized build leaves CUDA out, whose driver AddressSanitizer upsets, and so also tests that build.
ci() {
    cmake_options=(-DGPULUA_WERROR=ON)
    (lint)
    (
        folder=$root/build-sanitize cuda=OFF cmake_options+=(-DGPULUA_SANITIZE=ON)
        unset GPULUA_DEVICE
        say "testing the CPU-only build under the sanitizers"
        build
        UBSAN_OPTIONS=print_stacktrace=1 run_tests
    )
    say "testing the ordinary build"
    build
    run_tests
}

case ${1:-} in
gpu_on)
    cuda=ON
    [[ ${GPULUA_DEVICE:-} == cuda* ]] || export GPULUA_DEVICE=cuda
    shift
    ;;
gpu_off)
    cuda=OFF folder=$root/build-cpu
    shift
    ;;
esac

case ${1:-build} in
build) build ;;
run)
    build --target gpulua
    exec "$folder/gpulua" "${@:2}"
    ;;
test)
    build
    if (($# > 1)); then exec "$folder/gpulua" "$@"; fi
    run_tests
    ;;
lint) lint "${@:2}" ;;
ci) ci ;;
-h | --help) usage ;;
*)
    usage >&2
    exit 2
    ;;
esac
