#!/bin/sh
# The git of overstory's agents. It is the next git on PATH, except that in one of
# overstory's worktrees, stash keeps its entries in a ref of that worktree's.

real=
rest=$PATH:
while [ -z "$real" ] && [ -n "$rest" ]; do
	folder=${rest%%:*} rest=${rest#*:}
	case $folder in
	*/overstory/bin) ;;
	/*) [ ! -f "$folder/git" ] || real=$folder/git ;;
	esac
done
[ -n "$real" ] || { echo "git: command not found" >&2; exit 127; }

# Find the verb, and the folder that it is to run in.
verb= option= before=0 dir=.
for word; do
	case $option:$word in
	-C:/*) dir=$word option= ;;
	-C:*) dir=$dir/$word option= ;;
	-c:*) option= ;;
	:-C | :-c) option=$word ;;
	:--git-dir* | :--work-tree*) break ;;
	:-*) ;;
	*) verb=$word; break ;;
	esac
	before=$((before + 1))
done
[ "$verb" = stash ] || exec "$real" "$@"

git() { "$real" -C "$dir" "$@"; }
own=$(git rev-parse --absolute-git-dir 2>/dev/null)
[ -f "$own/overstory-project" ] || exec "$real" "$@"
name=${own##*/}
[ ! -f "$own/overstory-branch" ] || read -r name <"$own/overstory-branch"
ref=refs/overstory/stash/${name#overstory/}

fail() { echo "$*" >&2; exit 1; }
unsupported() {
	fail "git stash $1 is not available here: git's stash belongs to the owner, and yours takes all changes or none. Set work aside with a commit on your branch."
}
has() { git rev-parse --quiet --verify "$1" >/dev/null 2>&1; }

shift $((before + 1))
case ${1:--} in
-h | --help) exec "$real" stash "$@" ;;
-*) action=push ;;
*) action=$1; shift ;;
esac

case $action in
push | save)
	message= untracked= quiet=
	while [ $# -gt 0 ]; do
		case $1 in
		-q | --quiet) quiet=1 ;;
		-u | --include-untracked) untracked=1 ;;
		-m | --message) [ $# -gt 1 ] || fail "$1 needs a message"; message=$2; shift ;;
		--message=*) message=${1#*=} ;;
		-*) unsupported "$action $1" ;;
		*) [ "$action" = save ] || unsupported "push $1"; message="${message:+$message }$1" ;;
		esac
		shift
	done
	[ -z "$untracked" ] || git add --all || exit
	git update-index -q --refresh
	commit=$(git stash create ${message:+"$message"}) || exit
	if [ -z "$commit" ]; then
		[ -n "$quiet" ] || echo "No local changes to save"
		exit 0
	fi
	subject=$(git log -1 --no-show-signature --format=%s "$commit")
	git update-ref --create-reflog -m "$subject" "$ref" "$commit" && git reset --quiet --hard --no-recurse-submodules || exit
	[ -n "$quiet" ] || echo "Saved working directory and index state $subject"
	;;
list)
	n=0
	! has "$ref" || git log --walk-reflogs --no-show-signature --format=%gs "$ref" -- | while IFS= read -r subject; do
		printf 'stash@{%d}: %s\n' "$n" "$subject"
		n=$((n + 1))
	done
	;;
pop | apply | show | drop)
	n=0
	for word; do
		shift
		case $word in
		-*) set -- "$@" "$word" ;;
		stash@\{*\}) n=${word#*\{} n=${n%\}} ;;
		*[!0-9]*) unsupported "$action $word" ;;
		*) n=$word ;;
		esac
	done
	has "$ref" || fail "No stash entries found."
	commit=$(git rev-parse --quiet --verify "$ref@{$n}") || fail "stash@{$n} is not a valid reference"
	case $action in
	show | apply) git stash "$action" "$@" "$commit"; exit ;;
	pop) git stash apply "$@" "$commit" || fail "The stash entry is kept in case you need it again." ;;
	esac
	if has "$ref@{1}"; then
		git reflog delete --updateref --rewrite "$ref@{$n}"
	else
		git update-ref -d "$ref"
	fi
	;;
clear) git update-ref -d "$ref" ;;
create) git stash create "$@" ;;
*) unsupported "$action" ;;
esac
