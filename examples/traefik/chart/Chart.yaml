apiVersion: v2
name: traefik
description: Just enough of Traefik for a redirect. A real project uses Traefik's own chart.
version: 0.1.0
appVersion: v3.7
