# Debian 12 is the last with Java 17, the newest that H2O trains on.
FROM python:3.12-slim-bookworm AS build
COPY . /source
# The wheel's build hook bundles the browser's code, with a Node that it brings itself.
RUN python -m venv /opt/casewright \
 && /opt/casewright/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[train]'

FROM python:3.12-slim-bookworm
RUN apt-get update \
 && apt-get install --yes --no-install-recommends openjdk-17-jre-headless \
 && rm -r /var/lib/apt/lists/*
RUN useradd --system --uid 10001 --create-home casewright
COPY --from=build /opt/casewright /opt/casewright
ENV PATH=/opt/casewright/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/casewright
ENTRYPOINT ["casewright"]
CMD ["--help"]
