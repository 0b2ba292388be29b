# ruff: noqa: E501 (a question and its answer read best on one line)
"""Writes the everyday tables and questions. pandas computes the answers; tableagent has no part.

python examples/everyday/build.py [FOLDER]
"""

import json
import sys
from pathlib import Path

import pandas as pd
from tables import FRAMES, WRITTEN_AS


def top(series, count=1):
    ranked = series.sort_values(ascending=False)
    assert ranked.iloc[count - 1] != ranked.iloc[count], "a tie makes the question ambiguous"
    return list(ranked.index[:count])


def orders(t):
    when, revenue = t["Order Date"].dt, t.Revenue
    in_2024 = t[when.year == 2024]
    return {
        "What is the total revenue?": revenue.sum(),
        "How many chairs did we sell?": t[t.Product == "Chair"].Quantity.sum(),
        "Which region brought in the most revenue?": top(revenue.groupby(t.Region).sum()),
        "Who are our top 3 customers by revenue?": top(revenue.groupby(t.Customer).sum(), 3),
        "Show revenue by product.": revenue.groupby(t.Product).sum(),
        "What was the revenue in March 2024?": in_2024[in_2024["Order Date"].dt.month == 3].Revenue.sum(),
        "How many orders were placed in 2023?": (when.year == 2023).sum(),
        "What percentage of revenue comes from the West?": 100 * revenue[t.Region == "West"].sum() / revenue.sum(),
        "What is the average order value for Cedar Health?": revenue[t.Customer == "Cedar Health"].mean(),
        "Which product sold the fewest units in 2024?": top(-in_2024.groupby("Product").Quantity.sum()),
        "How much more revenue did desks make than lamps?": revenue[t.Product == "Desk"].sum() - revenue[t.Product == "Lamp"].sum(),
        "What was the revenue in the second quarter of 2023?": revenue[(when.year == 2023) & (when.quarter == 2)].sum(),
    }  # fmt: skip


def staff(t):
    by_name = t.set_index("Name")
    return {
        "How many people work in Finance?": (t.Department == "Finance").sum(),
        "Who has the highest salary?": top(by_name.Salary),
        "What is the average salary in Engineering?": t[t.Department == "Engineering"].Salary.mean(),
        "How many employees are there in each office?": t.groupby("Office").size(),
        "Who was hired most recently?": top(by_name.Hired),
        "How many people joined after 2021?": (t.Hired.dt.year > 2021).sum(),
        "What share of staff work remotely, in percent?": 100 * (t.Remote == "Yes").mean(),
        "Which department has the lowest average salary?": top(-t.groupby("Department").Salary.mean()),
        "What is the total payroll of the Lisbon office?": t[t.Office == "Lisbon"].Salary.sum(),
        "List the Toronto employees who earn more than 110,000.": list(t[(t.Office == "Toronto") & (t.Salary > 110_000)].Name),
        f"Which department is {t.Name[17]} in?": t.Department[17],
        "What is the median salary?": t.Salary.median(),
    }  # fmt: skip


def stock(t):
    by_item = t.set_index("item")
    return {
        "How many units do we have in stock altogether?": t.in_stock.sum(),
        "Which items are below their reorder level?": list(t[t.in_stock < t.reorder_level].item),
        "What is the total value of our inventory?": (t.in_stock * t.unit_cost).sum(),
        "What are the five most expensive items?": top(by_item.unit_cost, 5),
        "Who supplies the hose reel?": by_item.supplier["Hose reel"],
        "How many different suppliers do we use?": t.supplier.nunique(),
        "What is the cheapest garden item?": top(-by_item[by_item.category == "Garden"].unit_cost),
        "Average unit cost per category": t.groupby("category").unit_cost.mean(),
        "How many LED bulbs are left?": by_item.in_stock["LED bulb"],
        "Which category holds the most stock?": top(t.groupby("category").in_stock.sum()),
        "How many items cost between 10 and 30?": t.unit_cost.between(10, 30).sum(),
        "How many items don't come from Norvik?": (t.supplier != "Norvik").sum(),
    }  # fmt: skip


def invoices(t):
    when, amount, overdue = t.Issued.dt, t.Amount, t[t.Status == "Overdue"]
    return {
        "How much have we invoiced in total?": amount.sum(),
        "What is the total amount overdue?": overdue.Amount.sum(),
        "Which client has the largest overdue balance?": top(overdue.groupby("Client").Amount.sum()),
        "Which two countries did we bill the most?": top(amount.groupby(t.Country).sum(), 2),
        "Break down the invoiced amount by status.": amount.groupby(t.Status).sum(),
        "How many invoices were issued in June 2025?": ((when.year == 2025) & (when.month == 6)).sum(),
        "How much did we bill Juno Travel in 2024?": amount[(t.Client == "Juno Travel") & (when.year == 2024)].sum(),
        "What percent of invoices are paid?": 100 * (t.Status == "Paid").mean(),
        "Which invoice is the biggest?": top(t.set_index("Invoice").Amount),
        "What is the average invoice amount in Spain?": amount[t.Country == "Spain"].mean(),
        "What is the status of INV-2077?": t.set_index("Invoice").Status["INV-2077"],
        "How many open invoices are over 5,000?": ((t.Status == "Open") & (amount > 5000)).sum(),
    }  # fmt: skip


def campaigns(t):
    by_name, by_channel = t.set_index("campaign"), t.groupby("channel")
    return {
        "How much did we spend overall?": t.spend.sum(),
        "Which campaign got the most signups?": top(by_name.signups),
        "Name the top 4 campaigns by clicks.": top(by_name.clicks, 4),
        "Total signups for each channel": by_channel.signups.sum(),
        "Which campaigns went over budget?": list(t[t.spend > t.budget].campaign),
        "What percentage of total spend went to Search?": 100 * by_channel.spend.sum()["Search"] / t.spend.sum(),
        "Which campaign had the lowest cost per signup?": top(-by_name.spend / by_name.signups),
        "How many campaigns started before July 2024?": (t.start_date < "2024-07-01").sum(),
        "What was the budget of the Winter Sale?": by_name.budget["Winter Sale"],
        "Which channel did we spend the least on?": top(-by_channel.spend.sum()),
        "What is the difference in clicks between Spring Launch and Autumn Launch?": abs(by_name.clicks["Spring Launch"] - by_name.clicks["Autumn Launch"]),
        "When did the Summer Promo start?": f"{by_name.start_date['Summer Promo']:%Y-%m-%d}",
    }  # fmt: skip


def tickets(t):
    hours, month = t["Hours to Resolve"], t.Opened.dt.month
    return {
        "How many tickets are there?": len(t),
        "How many high priority tickets were about billing?": ((t.Priority == "High") & (t.Topic == "Billing")).sum(),
        "What is the most common topic?": top(t.groupby("Topic").size()),
        "Which 3 agents have the best average rating?": top(t.groupby("Agent").Rating.mean(), 3),
        "Count the tickets by priority.": t.groupby("Priority").size(),
        "On average, how many hours does a refund ticket take to resolve?": hours[t.Topic == "Refund"].mean(),
        "How many tickets did Chloe handle in April?": ((t.Agent == "Chloe") & (month == 4)).sum(),
        "What percentage of tickets were rated 4 or higher?": 100 * (t.Rating >= 4).mean(),
        "Which agent resolves tickets fastest on average?": top(-hours.groupby(t.Agent).mean()),
        "What is the longest a ticket took to resolve?": hours.max(),
        "How many tickets were opened in the first quarter of 2025?": (month <= 3).sum(),
        "How many tickets took more than 48 hours?": (hours > 48).sum(),
    }  # fmt: skip


def flatten(answer):
    if isinstance(answer, pd.Series):
        answer = [part for pair in answer.items() for part in pair]
    values = answer if isinstance(answer, list) else [answer]
    assert values
    return [each if isinstance(each, str) else f"{round(each, 6):.12g}" for each in values]


def build(folder):
    for name, frame in FRAMES.items():
        written = {each: frame[each].map(WRITTEN_AS.get(each, "{}").format) for each in frame}
        pd.DataFrame(written).to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")
    halves = {"tuning": (orders, staff, stock), "held_out": (invoices, campaigns, tickets)}
    for half, askers in halves.items():
        lines = [
            {"table": f"{ask.__name__}.csv", "question": question, "answer": flatten(answer)}
            for ask in askers
            for question, answer in ask(FRAMES[ask.__name__]).items()
        ]
        text = "".join(f"{json.dumps(line)}\n" for line in lines)
        (folder / f"{half}.jsonl").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    build(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
