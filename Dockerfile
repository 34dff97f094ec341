# An image that serves signed bundles over HTTP. examples/sidecar.yaml runs it beside an agent.
# It holds neither Rust nor Python: a bundle brings all that its rules need.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built && mkdir /built/state

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /built/bin/sprag /usr/local/bin/sprag
COPY --from=build --chown=65532:65532 /built/state /var/lib/sprag
# Sprag writes nowhere else, so the rest of the file system can be read-only.
ENV SPRAG_STORE=/var/lib/sprag/store SPRAG_CACHE=/var/lib/sprag/cache TMPDIR=/var/lib/sprag
VOLUME /var/lib/sprag
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/sprag"]
CMD ["serve", "--help"]
