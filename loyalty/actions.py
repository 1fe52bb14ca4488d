from rating.audit.actions import LoggedAction


class LedgerAction(LoggedAction):
    POINTS_ADJUSTED = "adjusted points", "Adjusted the points of"
    ADJUSTMENT_UNDONE = "undid an adjustment", "Undid an adjustment of"
    TIER_ASSIGNED = "assigned a tier", "Assigned a tier to"
    PERIOD_CLOSED = "closed a period", "Closed the ledger through"
    ORDERS_POSTED = "posted orders", "Posted the orders in"
    BALANCES_IMPORTED = "imported balances", "Imported the balances in"
