ARG BASE=python:3.13-slim
FROM ${BASE}

# The runner mounts the workspace, the job's files and its credentials under /github. Closing that folder to all but
# root keeps them from the user who runs the project's code.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 20000 --no-create-home soma \
 && mkdir --mode=700 /github

COPY . /opt/source
# Bytecode is compiled now, because that user cannot write it later.
RUN UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 bash /opt/source/host/install.sh /opt/soma

ENV SOMA_USER=soma
# No shell: it would drop inputs with a hyphen in their name. -I keeps the pull request's files off sys.path.
ENTRYPOINT ["/opt/soma/bin/python", "-I", "-m", "soma_action.entry.action"]
