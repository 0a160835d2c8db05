FROM debian:12-slim AS build
COPY deploy/install.sh deploy/packages.txt /source/deploy/
RUN /source/deploy/install.sh build
COPY . /source
RUN make -C /source && /source/deploy/gather.sh /source/build/bin /image

# The two programs and the libraries that they load, and nothing else: no shell, no package manager.
FROM scratch
COPY --from=build /image /
USER 65532:65532
# The server starts only once it is also given TLS and a way to authenticate, or GIBBS_INSECURE=true.
ENV GIBBS_LISTEN=0.0.0.0:50051 GIBBS_METRICS=0.0.0.0:9464 PATH=/usr/bin
EXPOSE 50051 9464
HEALTHCHECK --interval=10s --timeout=3s CMD ["gibbsd", "--probe"]
ENTRYPOINT ["gibbsd"]
