# Any image with Python 3.11 or newer and its venv module will do. Give a digest to pin it.
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
# pip works from an environment of its own, which stays behind in this stage.
RUN python3 -m venv /opt/installer && python3 -m venv --without-pip /opt/spread-scheduler
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY operator operator
RUN /opt/installer/bin/pip --python /opt/spread-scheduler/bin/python install \
    --no-cache-dir --only-binary :all: --constraint constraints.txt .

FROM ${BASE_IMAGE}
LABEL org.opencontainers.image.title="spread-scheduler" \
      org.opencontainers.image.description="A Kubernetes scheduler that keeps every revision even over zones, racks and hosts"
# The official image brings pip, setuptools and wheel.
RUN rm -rf /usr/local/bin/pip* /usr/local/bin/wheel /usr/local/lib/python3*/site-packages/*
COPY --from=build /opt/spread-scheduler /opt/spread-scheduler
ENV PATH=/opt/spread-scheduler/bin:/usr/local/bin:/usr/bin:/bin
# A number, since the kubelet cannot check runAsNonRoot against a name.
USER 65532:65532
ENTRYPOINT ["spread-scheduler"]
CMD ["run"]
