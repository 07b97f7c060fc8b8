FROM python:3.12-slim AS build
COPY . /source
# The wheel's build hook bundles the browser's code, with a Node that it brings itself.
RUN python -m venv /opt/casewright \
 && /opt/casewright/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.12-slim
RUN useradd --system --uid 10001 --create-home casewright
COPY --from=build /opt/casewright /opt/casewright
ENV PATH=/opt/casewright/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/casewright
ENTRYPOINT ["casewright"]
CMD ["--help"]
