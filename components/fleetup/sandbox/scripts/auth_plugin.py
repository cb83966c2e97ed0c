"""`gke-gcloud-auth-plugin`: makes a token, enters it in the sandbox's ledger, and prints it."""

import os
import sys
import time

EXEC_API = "client.authentication.k8s.io/v1beta1"


def main() -> None:
    # Clients run this for each new connection, so it imports nothing that is slow to load.
    ledger, lifetime = sys.argv[1], float(sys.argv[2])
    token, expiry = f"sandbox.{os.urandom(24).hex()}", int(time.time() + lifetime) + 1
    os.write(os.open(ledger, os.O_WRONLY | os.O_APPEND), f"{token} {expiry}\n".encode())
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(expiry))
    status = f'{{"token": "{token}", "expirationTimestamp": "{stamp}"}}'
    print(f'{{"apiVersion": "{EXEC_API}", "kind": "ExecCredential", "status": {status}}}')


if __name__ == "__main__":
    main()
