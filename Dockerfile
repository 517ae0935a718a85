# Not the slim image: this one has git, compilers and the common libraries' headers, which the unprivileged user who
# builds the project's environment could not install.
ARG BASE=python:3.13
FROM ${BASE}

# The runner mounts the workspace, the job's files and its credentials under /github. Closing that folder to all but
# root keeps them from that user.
RUN useradd --uid 20000 --no-create-home soma && mkdir --mode=700 /github

COPY . /opt/source
# Bytecode is compiled now, because that user cannot write it later. The base has none even for the standard library.
RUN UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 bash /opt/source/host/install.sh /opt/soma \
 && python3 -m compileall -q -j 0 -x '/(site-packages|idlelib|tests?)/' \
      "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"

ENV SOMA_USER=soma
# No shell: it would drop inputs with a hyphen in their name. -I keeps the pull request's files off sys.path.
ENTRYPOINT ["/opt/soma/bin/python", "-I", "-m", "soma_action.entry.action"]
