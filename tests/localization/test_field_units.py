"""Units, scales and currencies against field names and descriptions. The cases are model-labelled."""

import json

import pytest

from truecast import Parser

# name | description | text | value
ACCEPTED = """
total | Grand total of the order, including shipping | $84.20 | 84.2
rent | Monthly rent in euros | €1,150 | 1150
salary | Annual base salary (USD) | $92k | 92000
price | Unit price before tax | £3.40 | 3.4
fee | The fee charged, in dollars, not cents | $7.50 | 7.5
amount | Amount due as printed on the invoice | $310.00 | 310
funding | Total raised in US dollars | $4.5 million | 4500000
revenue | Revenue for fiscal year 2025 | $3.1B | 3100000000
deposit | Security deposit. Must be greater than 0. | $900 | 900
tip | Tip left by the guest, 0 if none | $6 | 6
cost | Cost rounded to 2 decimal places, without currency symbol | $18.75 | 18.75
price | Price (VAT included) | 24,90 € | 24.9
price | Shelf price, e.g. 4.99 | $2.49 | 2.49
nightlyRate | Room rate per night | $139 | 139
min_price | Lowest price in the listing | $20 | 20
q3_revenue | | $12 million | 12000000
balance | Closing balance; negative if overdrawn | -$42.10 | -42.1
amount | 결제 금액 (부가세 포함) | 33,000원 | 33000
deposit | 보증금, 원 단위 | 5천만원 | 50000000
price | 상품 1개의 판매 가격 | 12,900원 | 12900
월세 | | 65만원 | 650000
budget | 예산을 원으로 적는다 | 1억 2천만원 | 120000000
salary | 세전 연봉(원) | 4,800만원 | 48000000
total | 주문 총액. 숫자만 입력 | ₩78,000 | 78000
weight | Shipping weight in kilograms | 12.5 kg | 12.5
weight | 제품 무게 (g) | 350g | 350
height | 키, cm 단위 | 172cm | 172
distance | Distance travelled, measured in miles | 26.2 miles | 26.2
duration | How long the call lasted, in minutes | 45 min | 45
hours_per_week | | 38 hours | 38
doseMg | | 250 mg | 250
capacity | Installed capacity in MW | 450 MW | 450
power | Laser output (mW) | 5 mW | 5
size_mb | | 700 MB | 700
glucose | Fasting glucose in mg/dL | 95 mg/dL | 95
speed | Spindle speed (rpm) | 7200 rpm | 7200
area | 전용 면적(㎡) | 84.9㎡ | 84.9
area | Floor area in square feet | 1,100 sq ft | 1100
temperature | Oven temperature in degrees Celsius | 180°C | 180
discount | Discount as a percentage, from 0 to 100 | 15% | 15
discount | Percent off, e.g. 20 for 20% | 35% | 35
rate | 연 이자율(%) | 3.5% | 3.5
humidity | Relative humidity, % | 61% | 61
margin_pct | Gross margin | 41.5% | 41.5
nights | Number of nights booked | 3 nights | 3
guests | 예약 인원 | 네 명 | 4
stock | Items in stock | 1,200 pcs | 1200
rating | Rating on a scale of 1 to 5 | 4 stars | 4
population | Population of the city | 2.4 million | 2400000
followers | | 18K | 18000
age | Age of the patient at admission | 67 years old | 67
warranty | 보증 기간(개월) | 24개월 | 24
revenue | Revenue in millions of dollars | 1,250.5 | 1250.5
price_cents | | 99 cents | 99
m1099 | Form1099 | $40 | 40
area_m2 | | 40 m² | 40
price | Price as a decimal | $19.99 | 19.99
subtotal | Sum of all line items before discounts and taxes | $1,020.00 | 1020
price | Price of a single unit | $3 | 3
units_sold | Units sold during the quarter | 1,400 units | 1400
premium | Insurance premium the policyholder pays each month | $212 | 212
valuation | Post-money valuation (in dollars) | $1.2 billion | 1200000000
amount | Transaction amount as a number | USD 560 | 560
refund | Amount refunded to the customer's card, if any | £15 | 15
price | Price per kg in EUR | €3.20 | 3.2
total | Total amount (including tax and tip) | $58.10 | 58.1
total | Invoice total; null if not stated | $75 | 75
fine | The penalty imposed by the court | $25,000 | 25000
conversion_rate | Conversion rate in percent | 2.4% | 2.4
battery | Battery capacity in mAh | 5000 mAh | 5000
latency_ms | p99 latency | 120ms | 120
experience | Years of experience | 7 years | 7
cook_time | Cooking time (minutes) | 25 minutes | 25
employees | Number of full-time employees | 3,500 employees | 3500
배송비 | 배송비. 무료이면 0 | 3,000원 | 3000
price | 1인당 참가비 | 2만원 | 20000
amount | 고객이 실제로 지불한 금액 | 45,500원 | 45500
distance | 이동 거리 (단위: km) | 12km | 12
할인율 | 할인율을 퍼센트로 | 30% | 30
수량 | 주문한 상품의 개수 | 5개 | 5
"""
# name | description | text
REJECTED = """
revenue | Net sales (US$ m) | $310 million
revenue | Turnover, £bn | £2.1bn
ebitda | EBITDA in kEUR | €450,000
assets | Total assets ($000s) | $1,200,000
assets | Total assets, '000 | 1.2 million
revenue_musd | | $8 million
revenue_usd_m | | $8 million
capex_000 | | $75,000
users_m | | 3.2 million
gdp | GDP in trillions | $1.7 trillion
sales | Sales in lakhs | ₹12 lakh
amount | Amount in the smallest currency unit | $19.99
amount | Amount in minor units | €5.00
amount | Price multiplied by 100 | $19.99
amount | Price, e.g. 1999 for $19.99 | $24.50
amount | Stripe-style integer: 500 means $5 | $12
amount | Amount in paise | ₹250
amount_e2 | | $4
fee | Fee in lamports | $3
price | Log of the sale price | $250,000
cost | Same unit as revenue | $4 million
cost | Cost in the reporting currency | €40
revenue | 매출액 (단위: 억 원) | 1,200억 원
revenue | 영업이익, 백만원 기준 | 35억원
price | 매매가(만원) | 8억 5천만원
매출_억원 | | 52억원
budget | 예산은 천원 단위로 적는다 | 300만원
amount | 금액을 1000으로 나눈 값 | 45,000원
population | 인구(천 명) | 52,000명
visitors | Visitors in thousands | 4,500 people
sales | 売上高(百万円) | 5億円
ratio | Debt to equity ratio | 45%
rate | Interest rate as a decimal | 4.5%
rate | Conversion rate between 0 and 1 | 3%
rate | 할인율. 10%이면 0.1 | 20%
rate | Tax rate, not a percentage | 8%
rate | Percentage expressed as a fraction | 8%
share | Percentage of votes, e.g. 0.42 | 37%
spread | Spread in basis points | 1.5%
change | Change in percentage points | 2%
timeout | Timeout (60 = one minute) | 5 minutes
duration | Duration; the source usually gives hours | 2 hours
duration | 소요 시간. 1시간은 60 | 2시간
weight | Weight, converted from pounds | 150 lb
weight | Weight in kg or lb | 70 kg
weight | Weight in tenths of a kilogram | 7 kg
weight | 무게 (100g 단위) | 500g
dose_mg_per_kg | | 500 mg
power | Output in mW | 5 MW
power_mw | | 5 MW
dose_mg | | 2 Mg
size | File size in MB | 80 Mb
bandwidth | Bandwidth in Mbps | 100 MBps
glucose | Glucose in mmol/L | 95 mg/dL
color_temperature | | 2700K
display | | 4K
quantity | Quantity in dozens | 24 pcs
quantity | Paper ordered, in reams | 500장
price | 가격(달러) | 15,000원
price | Price in Australian dollars | US$40
figures | FiguresInThousands | $40,000
income | Net income, $ mln | $48 million
cap | Market cap [B USD] | $2.3 billion
sales | Sales / 1000 | $52,000
sales | Sales (x1,000) | 52 thousand
amount | Integer number of pennies | £4.20
amount | Amount in hundredths of a dollar | $4.20
budget | Budget, expressed in multiples of ten thousand won | 500만원
price | Price times one hundred | $9.99
revenue | Umsatz in Tsd. Euro | €80,000
revenueInMillions | | $7 million
cost | Cost as a percentage of revenue | $4 million
cost | Cost as a share of the budget | $4 million
amount | 금액 (백만) | 3억원
amount | 시가총액, 조 단위 | 400조원
amount | 금액은 센트 기준 | 12달러
price | 가격은 만 원 기준으로 | 35만원
growth | Growth multiplier; 1.05 is 5% | 12%
probability | Probability, where 1 is one hundred percent | 80%
yield | Yield (0.05 = 5 percent) | 4 percent
time | Time in seconds since midnight | 3 hours
age_days | Age | 3 years
length | 길이. 미터가 아닌 센티미터 | 3미터
speed_kmh | | 60 mph
"""


def parse_rows(table):
    return [[cell.strip() for cell in row.split("|")] for row in table.strip().splitlines()]


def parse_field(name, description, text):
    field = {"type": "number", "description": description}
    return Parser({"type": "object", "properties": {name: field}}).read(json.dumps({name: text}))


@pytest.mark.parametrize(("name", "description", "text", "expected"), parse_rows(ACCEPTED))
def test_affix_that_matches_field_is_dropped(name, description, text, expected):
    assert parse_field(name, description, text).unwrap() == {name: float(expected)}


@pytest.mark.parametrize(("name", "description", "text"), parse_rows(REJECTED))
def test_affix_that_may_differ_from_field_is_rejected(name, description, text):
    result = parse_field(name, description, text)
    assert result.value is None
    assert result.error.kind in ("invalid", "ambiguous")
    assert [issue.path for issue in result.error.issues] == [(name,)]
