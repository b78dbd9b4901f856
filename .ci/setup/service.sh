# The service's tests use clients that we did not write.
apt_install nginx
if [ ! -x "$TOOLS/grpcurl/bin/grpcurl" ]; then
    micromamba create -q -y -p "$TOOLS/grpcurl" -c conda-forge grpcurl
fi
if [ ! -x "$TOOLS/node22/bin/node" ]; then  # the MCP conformance suite needs it
    micromamba create -q -y -p "$TOOLS/node22" -c conda-forge nodejs=22
fi
if [ ! -d "$TOOLS/service/node_modules/canonicalize" ]; then
    mkdir -p "$TOOLS/service"
    npm install --silent --no-audit --no-fund --prefix "$TOOLS/service" \
        @modelcontextprotocol/conformance@0.2.0-alpha.11 oauth2-mock-server@8.2.3 canonicalize@4.0.0
fi
