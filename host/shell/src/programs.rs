//! What is known of each program: its options, and what it does with its operands.

use crate::options::Spec;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Nothing is known of its operands.
    Other,
    Reads,
    /// Reads its operands, or else the directory.
    Lists,
    /// Reads the operands after a pattern or a program, which an option may give instead.
    Filters,
    /// Reads its first operand and writes its second.
    Converts,
    Writes,
    /// Writes the operands after a mode or an owner.
    Changes,
    Deletes,
    Copies,
    Moves,
    Links,
    /// Replaces each operand by a file with or without this suffix.
    Compresses(&'static str),
    Tar,
    Zip,
    Unzip,
    Dd,
    Curl,
    Wget,
    Patch,
    CodexPatch,
    Find,
    Git,
    Shell,
    ForeignShell,
    /// Runs a script in a language that is not read here, or the code given to one of these flags.
    Interpreter(&'static [&'static str]),
    /// Runs the command that follows its options and this many operands.
    Wrapper(usize),
    /// Is a wrapper under one of these subcommands.
    Runner(&'static [&'static str]),
}

pub fn lookup(program: &str) -> (Kind, Spec) {
    // `python3.12` is `python`.
    let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let (kind, spec) = wrapper(program)
        .or_else(|| file_tool(program))
        .or_else(|| language(unversioned))
        .unwrap_or_else(|| (Kind::Other, other(unversioned)));
    (kind, Spec(spec))
}

/// These specs list every option, since one that is missing hides where the command starts.
fn wrapper(program: &str) -> Option<(Kind, &'static str)> {
    let spec = match program {
        "sudo" | "doas" => {
            "-A -b -B -E -H -i -k -K -l -n -N -P -s -S -v -V -C= -D= -g= -h= -p= -r= -t= -T= -u= -U= --askpass \
             --background --preserve-env? --set-home --login --non-interactive --shell --stdin --list --version \
             --chdir= --group= --prompt= --user="
        }
        "env" => "-i -0 -v -u= -C= -S= --ignore-environment --null --unset= --chdir= --split-string=",
        "time" => "-p -v -a -q -f= -o> --portability --verbose --append --quiet --format= --output>",
        "nice" => "-n= --adjustment=",
        "ionice" => "-t -c= -n= -p= --ignore --class= --classdata=",
        "stdbuf" => "-i= -o= -e= --input= --output= --error=",
        "setsid" => "-c -f -w --ctty --fork --wait",
        "command" => "-p -v -V",
        "exec" => "-c -l -a=",
        "nohup" | "builtin" | "busybox" | "unbuffer" | "chronic" | "fakeroot" | "noglob" => "--",
        "rtk" => "-u -v --ultra-compact --verbose",
        "pkexec" | "torsocks" | "proxychains" | "proxychains4" | "numactl" | "prlimit" | "setpriv"
        | "firejail" | "bwrap" | "nsenter" | "unshare" | "systemd-run" => "--",
        "sshpass" => "-e -v -d= -f< -p= -P=",
        "caffeinate" => "-d -i -m -s -u -t= -w=",
        "xvfb-run" => "-a -l -e> -f= -n= -s= -w= --auto-servernum --server-args= --server-num=",
        "strace" | "ltrace" => "-c -C -f -F -i -k -q -r -S -t -T -v -x -y -e= -E= -o> -p= -P= -s= -u=",
        "valgrind" => "-q -s -v --quiet --verbose --version",
        "watch" => "-b -c -e -g -p -t -w -x -d? -n= --color --differences? --exec --no-title --interval=",
        "npx" | "bunx" | "uvx" => {
            "-y -q -p= -c= --yes --no --no-install --quiet --package= --call= --from= --with="
        }
        "xargs" => {
            "-0 -o -p -r -t -x -e? -i? -l? -a< -d= -E= -I= -J= -L= -n= -P= -s= --null --no-run-if-empty --verbose \
             --exit --replace? --arg-file< --delimiter= --max-args= --max-lines? --max-procs= --max-chars="
        }
        _ => {
            return Some(match program {
                "timeout" | "gtimeout" => (
                    Kind::Wrapper(1),
                    "-f -p -v -k= -s= --foreground --preserve-status --verbose --kill-after= --signal=",
                ),
                "flock" => (
                    Kind::Wrapper(1),
                    "-e -F -n -o -s -u -x -c= -E= -w= --exclusive --shared --nonblock --command= --timeout=",
                ),
                "taskset" => (Kind::Wrapper(1), "-a -c -p --cpu-list"),
                "chrt" => (Kind::Wrapper(1), "-b -f -i -o -p -r"),
                // `direnv exec DIR`.
                "direnv" => (Kind::Wrapper(2), "--"),
                "asdf" | "pyenv" | "rbenv" | "nodenv" => (Kind::Runner(&["exec"]), "--"),
                "chroot" | "gosu" | "su-exec" => (Kind::Wrapper(1), "--"),
                "su" | "runuser" | "script" => (
                    Kind::Wrapper(usize::MAX),
                    "-a -e -f -l -m -p -q -c= -g= -s= -u= --login --quiet --return --command= --shell= --user=",
                ),
                "uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "conda" | "mamba" | "micromamba" | "pipx" => (
                    Kind::Runner(&["run"]),
                    "-m -q -v -n= -p= --active --all-extras --dev --frozen --isolated --locked --no-capture-output \
                     --no-dev --no-project --no-sync --quiet --script --directory= --env-file< --extra= --group= \
                     --name= --package= --prefix= --project= --python= --with=",
                ),
                "bundle" | "npm" | "pnpm" | "yarn" => (
                    Kind::Runner(&["exec", "dlx"]),
                    "-r -s -y -c= -C= -F= --silent --yes --call= --cwd= --dir= --filter= --package= --prefix= \
                     --registry= --workspace=",
                ),
                _ => return None,
            });
        }
    };
    Some((Kind::Wrapper(0), spec))
}

fn file_tool(program: &str) -> Option<(Kind, &'static str)> {
    Some(match program {
        "cat" | "tac" | "less" | "more" | "bat" | "wc" | "file" | "cmp" | "comm" | "rev" | "zcat"
        | "md5sum" | "sha1sum" | "sha256sum" | "sha512sum" | "cksum" => (Kind::Reads, "--"),
        "head" | "tail" | "strings" => (Kind::Reads, "-n= -c= --lines= --bytes="),
        "nl" | "fold" | "base32" => (Kind::Reads, "-w="),
        "base64" => (Kind::Reads, "-w= -o> --wrap="),
        "od" => (Kind::Reads, "-A= -j= -N= -t= -w?"),
        "hexdump" => (Kind::Reads, "-e= -n= -s="),
        "cut" | "paste" => (Kind::Reads, "-b= -c= -d= -f= --delimiter= --fields="),
        "stat" => (Kind::Reads, "-c= --format="),
        "sort" => (Kind::Reads, "-k= -t= -S= -T= -o> --output>"),
        "diff" => (Kind::Reads, "-U= -x= -I= --recursive --exclude="),
        "ls" | "tree" | "du" => (Kind::Lists, "-I= --max-depth= --exclude="),
        "uniq" => (Kind::Converts, "-f= -s= -w="),
        "xxd" => (Kind::Converts, "-c= -g= -l= -s= -p?"),
        "grep" | "egrep" | "fgrep" | "zgrep" => (
            Kind::Filters,
            "-e= -f< -A= -B= -C= -m= -d= --regexp= --file< --include= --exclude= --exclude-dir= --recursive",
        ),
        "rg" => {
            (Kind::Filters, "-e= -f< -A= -B= -C= -m= -g= -j= -r= -t= -T= --regexp= --glob= --type= --files")
        }
        "sed" | "gsed" => (Kind::Filters, "-e= -f< -i? --expression= --file< --in-place?"),
        "awk" | "gawk" | "mawk" => (Kind::Filters, "-e= -f< -F= -v= -i="),
        "jq" | "yq" => (Kind::Filters, "-f< --indent="),
        "tee" => (Kind::Writes, "--append"),
        "touch" => (Kind::Writes, "-d= -t= -r< --date= --reference<"),
        "mkdir" | "mkfifo" => (Kind::Writes, "-m= --mode= --parents"),
        "truncate" => (Kind::Writes, "-s= -r< --size= --reference<"),
        "shred" => (Kind::Writes, "-n= -s= --remove?"),
        "chmod" | "chown" | "chgrp" | "chattr" => (Kind::Changes, "--recursive --reference<"),
        "rm" | "rmdir" | "unlink" | "rimraf" | "trash" => (Kind::Deletes, "--recursive --force --dir"),
        "cp" => (Kind::Copies, "-t= -S= --target-directory= --recursive --archive --force"),
        "install" => (Kind::Copies, "-t= -m= -o= -g= --target-directory= --mode= --directory"),
        "scp" => (Kind::Copies, "-P= -i= -o= -F= -J= -l= -c="),
        "rsync" => (Kind::Copies, "-e= -f= --rsh= --exclude= --include= --filter= --recursive --archive"),
        "mv" => (Kind::Moves, "-t= -S= --target-directory= --force"),
        "ln" => (Kind::Links, "-t= -S= --target-directory= --symbolic --force"),
        "gzip" | "gunzip" => (Kind::Compresses(".gz"), "-S="),
        "xz" | "unxz" => (Kind::Compresses(".xz"), "-T="),
        "bzip2" | "bunzip2" => (Kind::Compresses(".bz2"), "--"),
        "tar" => (Kind::Tar, "-f= -C= -T< -X< -I= --file= --directory= --exclude= --extract --create --list"),
        "zip" => (Kind::Zip, "-P= -x="),
        "unzip" => (Kind::Unzip, "-d= -P="),
        "dd" => (Kind::Dd, ""),
        "patch" => (Kind::Patch, "-p= -d= -i< -o> -F= --directory= --input< --output> --dry-run"),
        "apply_patch" | "applypatch" => (Kind::CodexPatch, ""),
        "curl" => (
            Kind::Curl,
            "-o= -T< -K< -D> -c> -d= -F= -H= -X= -A= -b= -C= -e= -E= -m= -r= -u= -w= -x= --output= --output-dir= \
             --upload-file< --config< --dump-header> --cookie-jar> --cookie= --data= --data-ascii= --data-binary= \
             --data-raw= --data-urlencode= --json= --form= --form-string= --head --header= --request= --user= \
             --user-agent= --max-time= --connect-timeout= --retry= --retry-delay= --write-out= --url= --proxy= \
             --range= --cacert= --cert= --key= --resolve= --proto= --remote-name",
        ),
        "wget" => (
            Kind::Wget,
            "-O> -o> -a> -i< -P= -T= -t= -U= -e= -n= --output-document> --output-file> --directory-prefix= \
             --post-data= --post-file< --body-data= --body-file< --method= --header= --timeout= --tries=",
        ),
        "find" => (Kind::Find, ""),
        "git" => (Kind::Git, "-C= -c= --git-dir= --work-tree= --namespace= --config-env= --attr-source="),
        _ => return None,
    })
}

fn language(program: &str) -> Option<(Kind, &'static str)> {
    Some(match program {
        "sh" | "bash" | "dash" | "ash" | "ksh" | "mksh" | "zsh" => {
            (Kind::Shell, "-o= -O= --rcfile< --init-file<")
        }
        "pwsh" | "powershell" | "cmd" | "fish" | "csh" | "tcsh" | "nu" | "parallel" => {
            (Kind::ForeignShell, "")
        }
        "python" | "pypy" => (Kind::Interpreter(&["-c"]), "-c= -m= -W= -X="),
        "node" => (Kind::Interpreter(&["-e", "-p", "--eval", "--print"]), "-e= -p= -r= --eval= --print="),
        "perl" | "ruby" => (Kind::Interpreter(&["-e", "-E"]), "-e= -E= -I= -r= -i? -M? -m? -F?"),
        "php" => (Kind::Interpreter(&["-r"]), "-r= -d= -S="),
        "Rscript" | "lua" => (Kind::Interpreter(&["-e"]), "-e="),
        _ => return None,
    })
}

fn other(program: &str) -> &'static str {
    match program {
        "gcc" | "g++" | "cc" | "c++" | "clang" | "clang++" | "ld" | "as" | "gfortran" => {
            "- -o> -I= -L= -D= -x="
        }
        "go" => "- -C= -o> -run= -tags= -count= -timeout=",
        "openssl" => "- -in< -out> -keyout> -subj= -days=",
        "java" | "javac" | "ffmpeg" | "ffprobe" | "convert" | "magick" | "sqlite" | "terraform"
        | "xcodebuild" | "test" | "[" | "[[" | "kill" => "- ",
        "cargo" => {
            "-p= -j= -F= -Z= --package= --features= --manifest-path= --target= --config= --color= --test="
        }
        "rustc" => "-o> -C= -L= --edition= --target=",
        "make" | "gmake" => "-C= -f< -I= -j? --directory= --file<",
        "docker" | "podman" => {
            "-H= --host= --context= --config= --log-level= --name= --env= --volume= --file="
        }
        "kubectl" | "helm" => {
            "-n= -l= -o= -c= --namespace= --context= --kubeconfig= --cluster= --user= --output="
        }
        "gh" => "-R= -X= -H= -b= -t= --repo= --method= --body= --title= --body-file<",
        "aws" => "--profile= --region= --output= --endpoint-url= --query=",
        "ssh" | "sftp" => "-p= -P= -i= -o= -l= -F= -J= -L= -R= -D=",
        "apt" | "apt-get" => "-o= -t=",
        "pip" => "-r< -c< -e= -i= -t= --requirement< --index-url= --extra-index-url= --target=",
        "pytest" => "-k= -m= -c< -n= -p= -o= -W= --deselect= --ignore= --rootdir=",
        "read" | "mapfile" | "readarray" => "-d= -n= -N= -p= -u=",
        "mktemp" => "-p= --tmpdir? --suffix=",
        _ => "",
    }
}

/// The options of a git subcommand.
pub fn git(subcommand: &str) -> Spec {
    Spec(match subcommand {
        "push" => {
            "-o= --push-option= --repo= --force --force-with-lease? --force-if-includes --follow-tags --delete \
             --dry-run --mirror --prune --porcelain --progress --no-verify"
        }
        "reset" => "--hard --soft --mixed --merge --keep --help",
        "clean" => "-e= --exclude= --force --dry-run",
        "checkout" => "-b= -B= --orphan= --force --ours --theirs --patch",
        "switch" => "-c= -C= --create= --force --force-create= --discard-changes",
        "restore" => "-s= --source= --staged --worktree --patch",
        "branch" => "-u= --delete --force --format=",
        "commit" | "tag" | "merge" | "stash" | "notes" => {
            "-m= -F< -C= -c= --message= --file< --author= --date= --amend --all --no-verify"
        }
        "clone" => "-b= -c= -o= -j= --branch= --depth= --filter= --origin= --config=",
        "rebase" => "-x= -s= -X= --exec= --onto=",
        "rm" => "--cached --force --dry-run",
        "worktree" => "-b= -B= --force --reason=",
        "checkout-index" => "--force --all --prefix=",
        "config" => "-f= --file=",
        "log" | "show" | "diff" => "-n= -S= -G= --output> --author= --grep= --since=",
        _ => "--force",
    })
}
