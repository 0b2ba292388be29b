"""Six invented business tables. Each gives its true values, and how a spreadsheet writes them."""

import random
from datetime import date, timedelta

import pandas as pd

GIVEN = ["Amara", "Ben", "Chloe", "Dev", "Elena", "Femi", "Grace", "Hiro", "Ines", "Jonas", "Kira"]
FAMILY = ["Adler", "Brandt", "Costa", "Duval", "Eze", "Fischer", "Gupta", "Holm", "Ito", "Jansen"]


def day(draw, start, days):
    return pd.Timestamp(date.fromisoformat(start) + timedelta(draw.randrange(days)))


def orders(draw):
    prices = {"Desk": 249.0, "Chair": 89.5, "Lamp": 34.9, "Monitor": 179.0, "Bookshelf": 120.0}
    customers = ["Alder Labs", "Birch & Co", "Cedar Health", "Dune Media", "Elm Schools", "Fjord"]
    for number in range(240):
        product, quantity = draw.choice(list(prices)), draw.randint(1, 24)
        yield {
            "Order ID": f"SO-{1001 + number}",
            "Order Date": day(draw, "2023-01-01", 730),
            "Customer": draw.choice(customers),
            "Region": draw.choice(["North", "South", "East", "West"]),
            "Product": product,
            "Quantity": quantity,
            "Revenue": round(prices[product] * quantity * draw.uniform(0.85, 1), 2),
        }


def staff(draw):
    for name in draw.sample([f"{given} {family}" for given in GIVEN for family in FAMILY], 48):
        yield {
            "Name": name,
            "Department": draw.choice(["Engineering", "Sales", "Finance", "Support", "Legal"]),
            "Office": draw.choice(["Lisbon", "Toronto", "Nairobi"]),
            "Hired": day(draw, "2016-01-01", 3200),
            "Salary": draw.randrange(42_000, 140_000, 50),
            "Remote": draw.choice(["Yes", "No", "No"]),
        }


def stock(draw):
    goods = {
        "Tools": ["Claw hammer", "Hand saw", "Spirit level", "Tape measure", "Wrench set"],
        "Paint": ["White primer", "Wood stain", "Masking tape", "Paint roller", "Gloss black"],
        "Garden": ["Hose reel", "Pruning shears", "Compost bin", "Leaf rake", "Watering can"],
        "Electrical": ["Extension lead", "LED bulb", "Fuse pack", "Wall socket", "Cable ties"],
    }
    for category, items in goods.items():
        for item in items:
            yield {
                "item": item,
                "category": category,
                "supplier": draw.choice(["Norvik", "Pemberly", "Quarto"]),
                "in_stock": draw.randint(2, 400),
                "reorder_level": draw.choice([40, 60, 100]),
                "unit_cost": round(draw.uniform(1, 60), 2),
            }


def invoices(draw):
    clients = ["Harbor Foods", "Ivy Dental", "Juno Travel", "Kestrel Air", "Lumen Solar", "Moss"]
    for number in range(180):
        yield {
            "Invoice": f"INV-{2001 + number}",
            "Client": draw.choice(clients),
            "Country": draw.choice(["Germany", "France", "Spain", "Italy"]),
            "Issued": day(draw, "2024-01-01", 700),
            "Amount": round(draw.uniform(150, 9000), 2),
            "Status": draw.choice(["Paid", "Paid", "Paid", "Open", "Overdue"]),
        }


def campaigns(draw):
    seasons, kinds = ["Spring", "Summer", "Autumn", "Winter"], ["Launch", "Sale", "Push", "Promo"]
    for name in [
        f"{season} {kind}" for season in seasons for kind in [*kinds, "Outreach", "Blitz"]
    ]:
        clicks = draw.randint(800, 30_000)
        yield {
            "campaign": name,
            "channel": draw.choice(["Email", "Search", "Social", "Video"]),
            "start_date": day(draw, "2024-01-01", 365),
            "budget": draw.randrange(4000, 20_000, 100),
            "spend": draw.randrange(3000, 16_000, 10),
            "clicks": clicks,
            "signups": round(clicks * draw.uniform(0.01, 0.08)),
        }


def tickets(draw):
    for number in range(300):
        yield {
            "Ticket": f"T{5001 + number}",
            "Opened": day(draw, "2025-01-01", 181),
            "Agent": draw.choice(GIVEN[:7]),
            "Topic": draw.choice(["Billing", "Login", "Shipping", "Refund", "Bug report"]),
            "Priority": draw.choice(["Low", "Low", "Medium", "High"]),
            "Hours to Resolve": round(draw.uniform(0.5, 96), 1),
            "Rating": draw.randint(1, 5),
        }


WRITTEN_AS = {
    "Order Date": "{:%Y-%m-%d}",
    "Revenue": "${:,.2f}",
    "Hired": "{:%d %b %Y}",
    "Salary": "{:,}",
    "Issued": "{:%b %d, %Y}",
    "Amount": "€{:,.2f}",
    "start_date": "{:%Y-%m-%d}",
    "budget": "${:,}",
    "spend": "${:,}",
    "Opened": "{:%Y-%m-%d}",
}
FRAMES = {
    make.__name__: pd.DataFrame(make(random.Random(make.__name__)))
    for make in (orders, staff, stock, invoices, campaigns, tickets)
}
