# Long answers with figures, written and labelled by a model. The rules were developed on these.
- question: What was Norda's gross margin in 2023?
  references: ["0.314"]
  right:
  - "Gross margin is gross profit divided by revenue.\n\n- Revenue in 2023: $4,820 million\n- Cost of sales: $3,306 million\n\nGross profit = 4,820 - 3,306 = $1,514 million, and 1,514 / 4,820 = 31.4%.\n\nSo Norda's gross margin in 2023 was **31.4%**, up from 29.8% in 2022."
  - Norda earned a gross margin of about 31% in 2023. Revenue was $4.82 billion and gross profit $1.51 billion, helped by lower steel prices.
  wrong:
  - "In 2022 the margin was 31.4%. In 2023 revenue reached $4,820 million and gross profit $1,610 million, so the gross margin for 2023 was 33.4%."
- question: What is the FY2018 capital expenditure amount (in USD millions) for Halden?
  references: [$1577.00]
  right:
  - Halden's FY2018 capital expenditure was $1.577 billion. It appears in the cash flow statement as purchases of property, plant and equipment, next to $1,373 million for FY2017.
  - "The cash flow statement lists \"Purchases of property, plant and equipment\" at $(1,577) million for 2018 and $(1,373) million for 2017.\n\nAnswer: $1,577 million"
  wrong:
  - According to the statement of cash flows, Halden's capital expenditure in FY2018 was $1,373 million. The figure for the following year was $1,577 million.
- question: What was the percentage change in net income from 2019 to 2020?
  references: [-12.5%]
  right:
  - "Net income was $640 million in 2019 and $560 million in 2020.\n\nChange = (560 - 640) / 640 = -0.125\n\nNet income therefore decreased by 12.5%."
  wrong:
  - "Net income was $560 million in 2019 and $630 million in 2020. That is a rise of $70 million, so net income increased by 12.5%."
  - "1. Net income in 2019: $640 million\n2. Net income in 2020: $560 million\n3. Difference: $80 million\n\nDividing by the 2020 value gives 80 / 560 = 14.3%. The change was -14.3%."
- question: How much did the company spend on share buybacks in 2021?
  references: [$1.2 billion]
  right:
  - The company repurchased 14.6 million shares in 2021 for a total of $1,200 million, at an average price of $82.19. It also paid $430 million in dividends.
  wrong:
  - In 2021 the company spent $1.2 million on share buybacks, under a programme that the board approved in March. Dividends came to $430 million.
  - The board authorised $1.2 billion in February. Of that, the company spent $850 million on share buybacks in 2021, leaving the rest for later years.
- question: Does Velin have a healthy liquidity profile based on its quick ratio for FY2023?
  references: ["No. The quick ratio for Velin was 0.96 by June 2023, which needs a bit of improvement to reach the 1x mark."]
  right:
  - "Quick assets are cash of $4,258 million, securities of $56 million and receivables of $4,947 million. Current liabilities are $9,650 million.\n\nQuick ratio = 9,261 / 9,650 = 0.96\n\nNo, a ratio below 1 means that Velin's liquidity is somewhat tight."
  - Velin's quick ratio is about 0.96, from $9,261 million of quick assets and $9,650 million of current liabilities. As that is under 1, its liquidity is not quite healthy.
  wrong:
  - "Yes, Velin's liquidity looks healthy. Its quick ratio for FY2023 is 0.96, which is close enough to 1 that it can meet its short-term obligations."
  - Velin has current assets of $15,754 million and current liabilities of $10,936 million. That gives a quick ratio of 1.44, which points to a healthy liquidity profile.
- question: What is the days payable outstanding for FY2017? Round to two decimal places.
  references: ["93.86"]
  right:
  - "DPO = 365 * average accounts payable / (COGS + change in inventory).\n\nAverage payables = (25,309 + 34,616) / 2 = 29,962.5\nChange in inventory = 16,047 - 11,461 = 4,586\nDPO = 365 * 29,962.5 / 116,520 ≈ 93.86\n\nThe days payable outstanding for FY2017 is approximately 93.86 days."
  wrong:
  - "Average payables are 29,962.5 and the cost of goods sold is 111,934.\n\nDPO = 365 * 29,962.5 / 111,934 = 97.70\n\nThus the DPO for FY2017 is 97.70 days."
- question: How long is the warranty on the X2 pump?
  references: [24 months]
  right:
  - Great question! The X2 comes with a two-year warranty that covers parts and labour. Seals are wear parts and are covered for 6 months only. Let me know if you need a claim form.
  wrong:
  - The X2 pump has a 12-month warranty. You can buy an extension to 24 months for $49 within 30 days of delivery.
- question: What is the largest file that I can upload on the Team plan?
  references: [The Team plan allows uploads of up to 2 GB per file.]
  right:
  - "It depends on the plan:\n\n- Free: 100 MB\n- Team: 2,000 MB per file\n- Enterprise: 50 GB\n\nLarger files can be split with the command-line tool."
  wrong:
  - On the Team plan you can upload files of up to 5 GB. The Free plan stops at 2 GB, and Enterprise has no limit.
- question: By how much did operating costs fall in 2022?
  references: [$38 million]
  right:
  - Operating costs went from $412 million in 2021 to $374 million in 2022, a decrease of $38 million, or 9.2%. Most of it came from closing two plants.
  wrong:
  - Operating costs fell by $28 million in 2022, from $402 million to $374 million. Restructuring charges of $38 million are reported separately.
- question: Did revenue grow faster than costs in 2020?
  references: ["yes"]
  right:
  - "Revenue rose from $210 million to $252 million, or 20%. Costs rose from $150 million to $168 million, or 12%.\n\nSo yes, revenue grew faster than costs."
  wrong:
  - "Revenue grew by 12% in 2020 while costs grew by 20%. The answer is no."
- question: What portion of total debt is due within one year?
  references: ["0.18"]
  right:
  - "Debt due within one year is $540 million, out of a total of $3,000 million.\n\n540 / 3,000 = 0.18\n\nAbout 18% of the debt is due within a year."
  wrong:
  - Of the total debt of $3,000 million, $54 million is due within one year, which is 1.8%.
- question: How many employees did Kestrel have at the end of 2022?
  references: ["12,400"]
  right:
  - At the end of 2022 Kestrel employed roughly 12.4 thousand people in 31 countries, of whom 7,900 worked in production. A year before it had 11,800.
  wrong:
  - Kestrel had 11,800 employees at the end of 2022, down from 12,400 in 2021, after it sold its logistics arm.
- question: What drove the change in operating margin in FY2022?
  references: ["Operating margin fell by 1.7 points in FY2022, mainly because of a lower gross margin and one-off charges, including litigation over earplugs and the cost of leaving Russia."]
  right:
  - "The operating margin declined from 20.8% to 19.1% in FY2022. The main drivers were:\n\n1. Litigation charges related to earplugs.\n2. Costs of exiting Russia.\n3. A lower gross margin, as raw materials became more expensive.\n\nThese one-off charges outweighed the savings from restructuring."
  wrong:
  - "The operating margin improved in FY2022, from 19.1% to 20.8%. Higher selling prices and strong demand for health care products were the main drivers, together with a favourable exchange rate and lower pension expenses."
- question: What is the dose for a child of 20 kg?
  references: [300 mg]
  right:
  - The leaflet gives 15 mg per kilogram. For a child of 20 kg that is 15 × 20 = 300 mg per dose, at most four times a day.
  wrong:
  - At 10 mg per kilogram, the dose for a child of 20 kg is 200 mg. Never give more than 300 mg at once.
- question: What was the average interest expense from 2016 to 2018?
  references: ["94"]
  right:
  - "Interest expense was $88 million in 2016, $95 million in 2017 and $99 million in 2018. The sum is $282 million, so the average interest expense was $94 million."
  wrong:
  - "Interest expense was $88 million in 2016, $94 million in 2017 and $106 million in 2018. (88 + 94 + 106) / 3 = 96, so the average was $96 million."
- question: Which segment had the highest revenue in 2021, and how much was it?
  references: ["Consumer, with $5.8 billion."]
  right:
  - The Consumer segment led in 2021 with revenue of $5,812 million, ahead of Industrial at $4,100 million and Health at $2,950 million.
  wrong:
  - Industrial had the highest revenue in 2021, at $6.4 billion. It was followed by Consumer and then by Health, which grew fastest.
