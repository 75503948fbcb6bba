# From the repository's root: docker build -f deploy/Dockerfile -t ridgeline:0.2.0 .
FROM python:3.14-slim-trixie

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --create-home --uid 1000 ridgeline \
    && install -d -o ridgeline -m 700 /data

USER 1000
WORKDIR /data
# The demo tests the image, and compiles the kernels for the kind of processor that builds it.
RUN ridgeline demo --subjects 20

EXPOSE 8000
CMD ["ridgeline", "serve", "/data/gallery", "--create", "--host", "0.0.0.0"]
