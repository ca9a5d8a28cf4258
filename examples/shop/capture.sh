#!/bin/sh
# Captures the example's evidence again. Needs python3, curl, and Bandit with its SARIF extra.
set -eu
cd "$(dirname "$0")"
site=http://127.0.0.1:8431

python3 -B app/server.py 8431 2>recon/evidence/server.log &
trap 'kill $!' EXIT
sleep 1

curl --silent --noproxy '*' --include "$site/admin/export" >findings/evidence/export.http
curl --silent --noproxy '*' --include "$site/admin/users" >findings/evidence/users.http
bandit --quiet --exit-zero --recursive app --format sarif --output scans/bandit.sarif
