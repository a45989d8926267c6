"""What runs in the container, with busybox or the GNU tools. Users' paths arrive only as arguments."""

from shlex import quote

from jobsvc.volumes.helper import ACTIVITY

# Begins the name of whatever is not whole yet.
PARTIAL = ".jobsvc-partial-"
# Exit statuses.
MISSING, OUTSIDE, IS_FOLDER, PARTS_LOST, DAMAGED, SPECIAL, NO_TOOL, IS_FILE, BEHIND_LINK = range(41, 50)
# Follows the cause among the errors of a read, as a pipeline hides its status.
READ_FAILED = "jobsvc: the read failed"

_BEGIN = f"""
set -e
root=$1 path=$2
shift 2
[ -z "$root" ] || : > {ACTIVITY}/$$
for tool in cat dd find realpath sha256sum stat tar tee; do
  command -v $tool > /dev/null || {{ echo $tool >&2; exit {NO_TOOL}; }}
done
inside() {{
  case "$(realpath "$1")/" in "$root"/*) ;; *) exit {OUTSIDE};; esac
}}
"""
_EXISTING = f"""
at=$path
until [ -e "$at" ] || [ "$at" = . ]; do
  [ ! -L "$at" ] || {{ readlink "$at" >&2; exit {BEHIND_LINK}; }}
  at=$(dirname "$at")
done
[ "$at" = "$path" ] || exit {MISSING}
inside "$path"
"""
# Input that is left unread would break the connection before the error is sent.
_WRITING = """
trap 'cat > /dev/null' EXIT
umask 0
"""

# A name has no slash, so one marks its end.
LIST = f"""{_BEGIN}{_EXISTING}
format='%f %s %Y %n/'
if [ -d "$path" ]; then
  cd "$path"
  [ -r . ] || ls .
  echo folder
  find . -mindepth 1 -maxdepth 1 -exec stat -c "$format" {{}} + 2> /dev/null || true
else
  cd "${{path%/*}}/"
  echo file
  stat -L -c "$format" "./${{path##*/}}"
fi
"""

_STATUS = "stat -L -c '%s %a %y' /dev/fd/4"
# A batch that fails ends its find, as busybox's would carry on and succeed.
_BATCH = f"""set -e
fail() {{
  for file; do
    [ -e "$file" ] || [ -L "$file" ] || {{ printf '%s was deleted meanwhile\\n' "${{file#./}}"; break; }}
  done
  echo {READ_FAILED}
  kill $PPID
}} >&2
trap '[ $? = 0 ] || fail "$@"' EXIT
"""
_PACK = f'{_BATCH}tar cf - --no-recursion "$@"'
# busybox's tar does not notice that a file is written while it reads it. A small one is read at one go.
_PACK_WATCHING = f"""{_BATCH}
for file; do
  set -- "$file"
  exec 4< "$file"
  before=$({_STATUS})
  tar cf - "$file" && packed=true || packed=false
  [ "$({_STATUS})" = "$before" ] || {{ printf '%s changed meanwhile\\n' "${{file#./}}" >&2; exit 1; }}
  $packed
done
"""
WATCHED_KIB = 256

# A line with the type, size and mode, and then the bytes. Their hash is the last of the errors.
# A folder comes as several archives. Its folders come last, so a read-only one does not hinder unpacking.
READ = f"""{_BEGIN}{_EXISTING}
if [ -d "$path" ]; then
  cd "$path"
  kib=$(timeout 5 du -sk . 2> /dev/null | cut -f 1)
  echo folder $((${{kib:-0}} * 1024)) 755
  export TAR_OPTIONS='--format=gnu --no-unquote'
  pack={quote(_PACK)} pack_watching={quote(_PACK_WATCHING)}
  send() {{
    find . -type f -size +{WATCHED_KIB}k -exec sh -c "$pack_watching" sh {{}} + \\
      -o ! -type d -exec sh -c "$pack" sh {{}} + &&
    find . -type d -exec sh -c "$pack" sh {{}} +
  }}
elif [ -f "$path" ]; then
  exec 4< "$path"
  before=$({_STATUS})
  echo file $before
  send() {{
    dd bs=1M status=none <&4 || return
    [ "$({_STATUS})" = "$before" ] || {{ echo it changed meanwhile >&2; false; }}
  }}
else
  exit {SPECIAL}
fi
{{ {{ send || echo '{READ_FAILED}' >&2; }} | tee /dev/fd/3 | sha256sum >&2; }} 3>&1 | cat
"""

# One part of a file, which is read back. The last part, which has a mode, gives the file its name.
WRITE_PART = f"""{_BEGIN}{_WRITING}
name=$1 upload=$2 offset=$3 hash=$4 mode=$5
[ ! -d "$path" ] || path=$path/$name
[ ! -d "$path" ] || exit {IS_FOLDER}
folder=${{path%/*}}/
mkdir -p "$folder"
inside "$folder"
stem=$folder{PARTIAL}$(printf %s "$path" | sha256sum | cut -c -16)
partial=$stem-$upload
[ "$offset" != 0 ] || {{ rm -f "$stem"-*; : > "$partial"; }}
[ -f "$partial" ] && [ "$(stat -c %s "$partial")" -ge "$offset" ] || exit {PARTS_LOST}
dd of="$partial" bs=1M oflag=seek_bytes seek="$offset" conv=notrunc,fsync status=none ||
  {{ rm -f "$partial"; exit 1; }}
written=$(dd if="$partial" bs=1M iflag=skip_bytes skip="$offset" status=none | sha256sum)
[ "$written" = "$hash  -" ] || exit {DAMAGED}
[ -z "$mode" ] || {{ chmod "$mode" "$partial"; mv -fT "$partial" "$path"; }}
"""

# An archive of ours: files named by numbers, their `sums`, and `steps` that call the three functions.
WRITE_MANY = f"""{_BEGIN}{_WRITING}
hash=$1
mkdir -p "$path"
inside "$path"
cd "$path"
stage=./{PARTIAL}$2
trap 'rm -rf "$stage"; cat > /dev/null' EXIT
mkdir "$stage"
tar xmof - -C "$stage"
(cd "$stage" && [ "$(sha256sum < sums)" = "$hash  -" ] && sha256sum -c sums > /dev/null) || exit {DAMAGED}
refuse() {{ printf '%s\\n' "${{2#./}}" >&2; exit $1; }}
folder() {{
  [ ! -L "$1" ] || refuse {OUTSIDE} "$1"
  [ ! -f "$1" ] || refuse {IS_FILE} "$1"
  [ -d "$1" ] || mkdir "$1"
}}
put() {{
  [ ! -L "$2" ] || rm "$2"
  [ ! -d "$2" ] || refuse {IS_FOLDER} "$2"
  mv -fT "$stage/$1" "$2"
}}
symlink() {{ ln -s -- "$1" "$stage/link"; put link "$2"; }}
. "$stage/steps"
"""
