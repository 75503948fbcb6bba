"""The ledger: all that a gallery keeps besides prints. It has the audit, cases, tokens and receipts for erasures."""
