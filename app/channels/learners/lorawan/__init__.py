"""`lorawan`: a setting for each device from its SNR and gaps. Equations: docs/lorawan.md."""
