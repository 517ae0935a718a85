# Not the slim image: this one has git, compilers and the common libraries' headers, which the unprivileged user who
# builds the project's environment could not install.
ARG BASE=python:3.14
FROM ${BASE}

COPY host/install.sh /opt/source/host/
COPY requirements/action.txt /opt/source/requirements/
# The runner mounts the workspace, the job's files and its credentials under /github. Closing that folder to all but
# root keeps them from that user.
RUN useradd --uid 20000 --no-create-home soma && mkdir --mode=700 /github \
 && UV_NO_CACHE=1 bash /opt/source/host/install.sh /opt/soma dependencies \
 && python3 -m compileall -q -j 0 -x '/(site-packages|idlelib|tests?)/' \
      "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"

COPY soma_action /opt/source/soma_action
COPY templates /opt/source/templates
COPY host/warm.py /opt/source/host/
# That user cannot write bytecode later. The project's tests may need any of the standard library, for which the base
# has none, but most of Soma's dependencies' modules are never imported.
RUN bash /opt/source/host/install.sh /opt/soma source && /opt/soma/bin/python -I /opt/source/host/warm.py

ENV SOMA_USER=soma
# No shell: it would drop inputs with a hyphen in their name. -I keeps the pull request's files off sys.path.
ENTRYPOINT ["/opt/soma/bin/python", "-I", "-m", "soma_action.entry.action"]
