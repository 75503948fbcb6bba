"""OSIA's ABIS interface 1.6.0, under /osia. docs/osia.md says how it is mapped, and what is left out.

Copyright © the Ridgeline authors (2027). This software includes material derived from the OSIA ABIS Interface,
https://github.com/SecureIdentityAlliance/osia, and recast as Python. Copyright © Secure Identity Alliance (2022).
Its licence is at https://raw.githubusercontent.com/SecureIdentityAlliance/osia/master/LICENSE.
"""
