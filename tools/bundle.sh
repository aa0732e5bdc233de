#!/bin/sh
# Packs the built tool, the shared libraries that it needs and the Python tools, for a GPU machine
# that lacks those libraries. That machine's glibc must be no older than this one's. There:
#   tar xf BUNDLE.tar.xz && bundle/gpu_check.py --tool bundle/aoti-package CASES
set -eu

if [ $# -lt 2 ]; then
  echo "Usage: $0 TOOL BUNDLE.tar.xz [LIBRARY...]" >&2
  echo "Each LIBRARY, such as libzstd, is one that the GPU machine has, and is left out." >&2
  exit 2
fi
tool=$1 archive=$2
shift 2

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
lib=$stage/bundle/lib
mkdir -p "$lib"
strip -o "$lib/aoti-package" "$tool"
tar -C "$(dirname "$0")" --exclude __pycache__ -cf - gpu_check.py random_checks.py python bench \
  conformance sweep zoo |
  tar -C "$stage/bundle" -xf -

# Follows each file's own needs, so that a library left out takes its needs with it.
resolved=$(ldd "$tool")
seen=" libc libm libdl libpthread librt libgcc_s libstdc++ $* "
pending=$lib/aoti-package
while [ -n "$pending" ]; do
  # shellcheck disable=SC2086 # A list of names without spaces.
  needed=$(readelf -d $pending | sed -n 's/.*(NEEDED).*\[\(lib.*\)\]/\1/p')
  pending=
  for name in $needed; do
    case $seen in *" ${name%%.so*} "*) continue ;; esac
    seen="$seen${name%%.so*} "
    case $name in
    libicudata.*) # 30 MB of text encodings, which libarchive needs only for formats we do not read.
      echo "const char icudt${name##*.}_dat[64];" | cc -shared -x c - -o "$lib/$name" ;;
    *) cp -L "$(echo "$resolved" | awk -v name="$name" '$1 == name { print $3 }')" "$lib/$name" ;;
    esac
    pending="$pending $lib/$name"
  done
done

cat >"$stage/bundle/aoti-package" <<'END'
#!/bin/sh
lib=$(dirname "$(readlink -f "$0")")/lib
LD_LIBRARY_PATH=$lib exec "$lib/aoti-package" "$@"
END
chmod +x "$stage/bundle/aoti-package"
mkdir "$stage/bundle/python/aoti_package/bin"
ln -s ../../../aoti-package "$stage/bundle/python/aoti_package/bin"
tar -C "$stage" -cf - bundle | xz -T0 -3 >"$archive"
du -h "$archive"
