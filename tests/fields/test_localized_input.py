"""Amounts and dates from orders, email and chat, parsed by the field types. Model-labelled."""

import json
from datetime import date

import pytest

from tests.support.case_tables import parse_case_table
from truecast import Parser
from truecast.fields import Money, RelativeDate

WEDNESDAY = date(2026, 3, 4)

AMOUNTS = """
    삼만오천원 = 35000 KRW; 3만5천 원 = 35000 KRW; 35,000 KRW = 35000 KRW; KRW35,000 = 35000 KRW
    35,000원. = 35000 KRW; ₩35,000.- = 35000 KRW; 총 35,000원 = 35000 KRW; 합계 35,000원 = 35000 KRW
    35,000원입니다 = 35000 KRW; 3.5만원 = 35000 KRW; 1억2천만원 = 120000000 KRW
    1억 2000만원 = 120000000 KRW; 1억 2천5백만 원 = 125000000 KRW; 2백만원 = 2000000 KRW
    2백50만원 = 2500000 KRW; 천오백원 = 1500 KRW; 천오백만원 = 15000000 KRW; 오천만 원 = 50000000 KRW
    만이천오백원 = 12500 KRW; 만 2천 원 = 12000 KRW; 1만2,500원 = 12500 KRW; 12만 3456원 = 123456 KRW
    9,900 원 = 9900 KRW; 990원 = 990 KRW; 일금 삼백만 원정 = 3000000 KRW
    금삼백만원정(₩3,000,000) = 3000000 KRW; 일금 오십만원정 (500,000원) = 500000 KRW
    金 50,000원 = 50000 KRW; 5萬원 = 50000 KRW; 한화 5만원 = 50000 KRW; 미화 100달러 = 100 USD
    미화 1만 달러 = 10000 USD; 100불 = 100 USD; 백 달러 = 100 USD; 1만 엔 = 10000 JPY; 3천 위안 = 3000 CNY
    50유로 = 50 EUR; 12.5달러 = 12.5 USD; 12달러 50센트 = 12.50 USD; 1,000만원 = 10000000 KRW
    3조 5000억원 = 3500000000000 KRW; 0.5억 원 = 50000000 KRW; -5,000원 = -5000 KRW; +5,000원 = 5000 KRW
    5만원짜리 = 50000 KRW; 오만원 = 50000 KRW; 이만원 = 20000 KRW; 이 만원 = 20000 KRW; 오 원 = 5 KRW
    십원 = 10 KRW; 만 오천 500원 = 15500 KRW; 만천원 = 11000 KRW; 만백원 = 10100 KRW; 억 원 = 100000000 KRW
    3만 5백원 = 30500 KRW; 1만 5십원 = 10050 KRW; 5천5십원 = 5050 KRW; 15 000원 = 15000 KRW
    15,000 won = 15000 KRW; 15k원 = 15000 KRW; 1.5M원 = 1500000 KRW; 원화 15,000 = 15000 KRW
    15,000₩ = 15000 KRW; ₩ 1억 = 100000000 KRW; 3백5십만원 = 3500000 KRW; 1억 5백만원 = 105000000 KRW
    1조 5억원 = 1000500000000 KRW; 1.5천만원 = 15000000 KRW
    2억 3천 4백 5십 6만 7천 8백 9십원 = 234567890 KRW; 스무 달러 = 20 USD; 육백오십 원 = 650 KRW
    0.5원 = 0.5 KRW; 1,350.25원 = 1350.25 KRW; $5 = 5 USD; $.99 = 0.99 USD; $5. = 5 USD
    $1,000,000.00 = 1000000.00 USD; $ 12.50 = 12.50 USD; 12.50$ = 12.50 USD; USD12.50 = 12.50 USD
    US $12.50 = 12.50 USD; 12.50 US$ = 12.50 USD; $12.50 CAD = 12.50 CAD; $12.50 (USD) = 12.50 USD
    CAD $12 = 12 CAD; CDN$ 12 = 12 CAD; AU$5 = 5 AUD; A$ 5 = 5 AUD; R$ 1.234,56 = 1234.56 BRL
    €1.234,56 = 1234.56 EUR; €1,234.56 = 1234.56 EUR; € 12,50 = 12.50 EUR; 12,- € = 12 EUR; €12,- = 12 EUR
    CHF 12.– = 12 CHF; 1 234,56 € = 1234.56 EUR; EUR 1,234 = 1234 EUR; 1,5 Mio. € = 1500000 EUR
    €1,5 million = 1500000 EUR; £5m = 5000000 GBP; £1.2bn = 1200000000 GBP; $3B = 3000000000 USD
    $2.5MM = 2500000 USD; $1tn = 1000000000000 USD; $45K = 45000 USD; 45k USD = 45000 USD; 20 quid = 20 GBP
    twenty bucks = 20 USD; five hundred dollars = 500 USD; a dollar = 1 USD; one dollar = 1 USD
    a million dollars = 1000000 USD; half a million dollars = 500000 USD
    twelve dollars and fifty cents = 12.50 USD; 12 dollars 50 cents = 12.50 USD
    One Thousand Two Hundred Dollars Only = 1200 USD; INR 1,50,000/- = 150000 INR; ₹5 lakhs = 500000 INR
    -$1,200.00 = -1200.00 USD; ($45.00) = -45.00 USD; –€5 = -5 EUR; USD -5 = -5 USD; USD (5.00) = -5.00 USD
    (USD 5.00) = -5.00 USD; (5.00) USD = -5.00 USD; $0.005 = 0.005 USD; JPY 1,200 = 1200 JPY
    1,200円 = 1200 JPY; 1万円 = 10000 JPY; RMB 88 = 88 CNY; 1.000.000 VND = 1000000 VND; 100 SEK = 100 SEK
    99,90 zł = 99.90 PLN; 5 Canadian dollars = 5 CAD; 5 Singapore dollars = 5 SGD; 5 US dollars = 5 USD
    500 Japanese yen = 500 JPY; 5 British pounds = 5 GBP; $1 million USD = 1000000 USD
    $5 million dollars = 5000000 USD; fifteen hundred euros = 1500 EUR; ten thousand won = 10000 KRW
    1.2 billion won = 1200000000 KRW; ₩1.2bn = 1200000000 KRW; Total: $5 = 5 USD; $5 mil = 5000000 USD
    $1.234k = 1234 USD; $5 m = 5000000 USD; $1e3 = 1000 USD; $1 000 = 1000 USD
    $10 (10 CAD) = 10 CAD; Two Thousand Five Hundred and 05/100 Dollars = 2500.05 USD; 1万2千円 = 12000 JPY
    일금 오만원정 (₩50,000-) = 50000 KRW; 일금 오만원정 (\\50,000) = 50000 KRW; (-)12,000원 = -12000 KRW
"""
INVALID_AMOUNTS = """
    한 만원; 네 만원; 2 million half a dollar; 5만원(10%); €5 (USD); 5 dollars and 150 cents; 10 pounds 50
    \\35,000; W35,000; 1억2천원; 1,2000원; 1,0000원; 일금 오십만원정 (50,000원); 1.000만원; 1.500만원
    ▲5,000원; △5,000원; 5,000원 할인; 무료; 공짜; 5만원대; 5만원선; 5~6만원; 오륙만원; 십수만원; 5만 얼마
    월 5만원; 개당 500원; 5만원씩; 5만원+VAT; 5만원(VAT별도); 5장; 2만5천; 1억5원; 10만5원; 1천5원; 2천5만원
    1억 500원; 1.5만 5천원; 2.5억 3천만원; 99¢; 99 cents; R$ 1.234; 12€50; EUR 1.234; €1.234 million
    1,234 million €; 5 grand; 50p; Rs. 1,50,000/-; ₹1.5L; $45.00-; $45.00 CR; $45.00 DR; $5-10; $5+; $5ish
    ~$5; under $5; $5/mo; $5 each; $5 off; free; TBD; $1,23; $12,50; $1,2345; $3.499; $1234,567; ¥1,200
    KWD 1.234; KWD 1,234; Rp 15.000; IDR 15.000; 100.000 ₫; 100 kr; 0.5 BTC; €1.500k
"""
DATES = """
    금요일(3/6) = 03-06; Friday (Mar 6) = 03-06; 다음주일요일 = 03-15; 오늘자 = 03-04
    금요일 오전까지 = 03-06
    2026년 3월 9일(월) = 03-09; 2026년 3월 9일 (월요일) = 03-09; 2026.03.09(월) = 03-09
    2026. 03. 09. (월) = 03-09; 2026-3-9 = 03-09; 2026/03/09 월 = 03-09; 2026년3월9일자 = 03-09
    2026년 3월 9일에 = 03-09; 2026년 03월 09일부터 = 03-09; 3월 9일 = 03-09; 3월 9일(월) = 03-09
    3/9(월) = 03-09; 오는 9일 = 03-09; 오는 3월 9일 = 03-09; 지난 2일 = 03-02; 지난 2월 27일 = 02-27
    2026 03 09 = 03-09; 낼 = 03-05; 낼모레 = 03-06; 내일 모레 = 03-06; 오늘까지 = 03-04; 오늘 중으로 = 03-04
    금일 중 = 03-04; 오늘 안에 = 03-04; 내일 중 = 03-05; 내일까지요 = 03-05; 내일이요 = 03-05
    내일 오전 = 03-05; 내일 아침 = 03-05; 오늘 밤 = 03-04; 어젯밤 = 03-03; 담주 월욜 = 03-09
    담주 금욜까지 = 03-13; 다음주 월요일날 = 03-09; 다음주 월요일에 = 03-09; 다음주월요일 = 03-09
    다음 주 (월) = 03-09; 차주 월요일 = 03-09; 이번주 토요일 = 03-07; 이번주 일요일 = 03-08
    요번 주 금요일 = 03-06; 저번주 화요일 = 02-24; 지지난주 수요일 = 02-18; 전주 금요일 = 02-27
    다다다음주 월요일 = 03-23; 다담주 화요일 = 03-17; 다음 월요일 = 03-09; 다음 금요일 = 03-13
    돌아오는 토요일 = 03-07; 지난 금요일 = 02-27; 지난주 일요일 = 03-01; 하루 뒤 = 03-05; 이틀뒤 = 03-06
    삼일 뒤 = 03-07; 3일 있다가 = 03-07; 1주일 후 = 03-11; 이주일 뒤 = 03-18; 이주 뒤 = 03-18
    두 주 뒤 = 03-18; 한달 후 = 04-04; 석 달 뒤 = 06-04; 반년 뒤 = 09-04; 1년 후 = 2027-03-04
    1년 6개월 후 = 2027-09-04; 100일 후 = 06-12; 열흘 전 = 02-22; 일 년 뒤 = 2027-03-04; 일일 뒤 = 03-05
    오늘로부터 30일 후 = 04-03; 오늘부터 일주일 뒤 = 03-11; 지금부터 3일 후 = 03-07; 5일 전에 = 02-27
    2026년 3월 9일로부터 30일 후 = 04-08; 10일 후까지 = 03-14; 이달 말 = 03-31; 이번달 말일까지 = 03-31
    금월 말 = 03-31; 당월 말일 = 03-31; 내달 10일 = 04-10; 담달 1일 = 04-01; 다음달 초하루 = 04-01
    지난달 15일 = 02-15; 전월 말일 = 02-28; 다음 달 첫 번째 월요일 = 04-06; 다음 달 마지막 금요일 = 04-24
    다음달 둘째 화요일 = 04-14; 2026년 3월 말일 = 03-31; 2026년 2월 말 = 02-28; 내년 1월 1일 = 2027-01-01
    작년 12월 25일 = 2025-12-25; 내년 2월 말일 = 2027-02-28; 올 12월 1일 = 12-01; 내일(3/5) = 03-05
    내일(5일) = 03-05; 3월 5일(내일) = 03-05; 다음주 월요일(9일) = 03-09; 2026-03-05 (내일) = 03-05
    모레(3월 6일 금요일) = 03-06; March 9th 2026 = 03-09; 9th March, 2026 = 03-09; 9 Mar. 2026 = 03-09
    Mon 9 Mar 2026 = 03-09; Monday the 9th of March 2026 = 03-09; Monday, 9 March 2026 = 03-09
    Sept. 9, 2026 = 09-09; March 09,2026 = 03-09; 2026 March 9 = 03-09; March ninth, 2026 = 03-09
    the twenty-first of March 2026 = 03-21; the 9th day of March, 2026 = 03-09; 25/03/2026 = 03-25
    03/25/2026 = 03-25; 25.03.2026 = 03-25; March 9 = 03-09; Monday, March 9 = 03-09; Mon, 3/9 = 03-09
    20260309 = 03-09; due March 9, 2026 = 03-09; March 9 2026 (Monday) = 03-09; 9. March 2026 = 03-09
    March 9th of 2026 = 03-09; tmrw = 03-05; tmr = 03-05; tomorrow morning = 03-05; this afternoon = 03-04
    tonight = 03-04; last night = 03-03; yesterday evening = 03-03; EOD today = 03-04
    by EOD tomorrow = 03-05; by end of day Friday = 03-06; day after tomorrow = 03-06
    the day before yesterday = 03-02; until Friday = 03-06; no later than Friday = 03-06; tomorrow! = 03-05
    next Tue = 03-10; next Tues. = 03-10; next Thursday = 03-12; next Wednesday = 03-11; next Sunday = 03-15
    this Sunday = 03-08; this Wednesday = 03-04; last Tuesday = 03-03; last Friday = 02-27
    Friday of next week = 03-13; next week Friday = 03-13; Friday this week = 03-06
    Tuesday last week = 02-24; next Friday morning = 03-13; by next Monday = 03-09; in one week = 03-11
    in 2 wks = 03-18; in 10 days = 03-14; in 3 months = 06-04; in 6 mos = 09-04; in 1 yr = 2027-03-04
    in half a year = 09-04; two weeks from today = 03-18; 30 days from today = 04-03; three days ago = 03-01
    a week ago = 02-25; a year ago today = 2025-03-04; a week ago yesterday = 02-24
    2 days before tomorrow = 03-03; in 2 weeks and 3 days = 03-21; in two weeks' time = 03-18
    in 0 days = 03-04; in 1,000 days = 2028-11-28; 30 days after March 9, 2026 = 04-08
    3 days before March 9, 2026 = 03-06; end of month = 03-31; EOM = 03-31; month-end = 03-31
    end of last month = 02-28; last day of February 2026 = 02-28; end of March 2026 = 03-31
    the 1st of next month = 04-01; next month on the 5th = 04-05; the 5th next month = 04-05
    first Monday of next month = 04-06; last Friday of the month = 03-27
    second Tuesday of April 2026 = 04-14; March 9 next year = 2027-03-09; December 25 this year = 12-25
    tomorrow (March 5) = 03-05; tomorrow, March 5 = 03-05; next Friday (March 13, 2026) = 03-13
    Friday, 2026-03-06 = 03-06; 십일일 뒤 = 03-15; 십일 개월 후 = 2027-02-04; by Friday morning = 03-06
    due on Friday = 03-06; 25일까지 = 03-25; 2일까지 = 04-02; by the 25th = 03-25; 3월 말 = 03-31
    4월 마지막 금요일 = 04-24; end of March = 03-31; the first Monday in April = 04-06; first of May = 05-01
    the last Friday in April 2026 = 04-24; 26년 3월 9일(월) = 03-09; '26.3.9. = 03-09
"""
INVALID_DATES = """
    다음 주일; 2027년 후; 한 이틀 뒤; 내일 말고 모레; 모레나 글피; 금요일(3/5); 내일 새벽; 2026 0309
    26.3.9; '30.3.9.; 30년 3월 9일; 260309; 3/9; 9일; 엊그제; 당일; 전날; 다음날; 모래; 익주 월요일
    이번 주말; 다음주 중; 다음주 초; 다음주 월~화; 매주 월요일; 3일 이후; 한 달 반 뒤; D+3; 3일 내
    5일 전까지; 금요일 전까지; 이삼일 뒤; 하루이틀 뒤; 2~3주 후; 십일월; 3일째; 익월 10일
    다음달 첫째 주 월요일; 올해 말; 연말; 추석; 설날 다음날; 크리스마스; 12월 말; 09MAR26; 9-Mar-26
    Mar 9 '26; 2026-25-03; 2026-W11-1; Friday the 13th; 2026-03-09Z; 09032026; 20122012; 20102011
    overmorrow; now; ASAP; the next day; before Friday; after Friday; the Friday after next; Friday week
    this weekend; next weekend; end of the week; early next week; every Monday; the following Monday
    the previous Monday; the next Friday; the Friday; in a couple of days; in a day or two; in 48 hours
    in -3 days; net 30; 3 days; in 1.000 days; in a week and a half; end of November; end of the year
    start of next month; mid-March; Christmas; tomorrow (Friday); next Friday (March 6); 이월 5일; 12월 25일
    3월 9일(화); in half a month; first month; December 25; 4일까지; 32일까지; 3일 안에; 13월 말
"""


def parse_field(field_type, text):
    return Parser(list[field_type]).read(json.dumps([text]), today=WEDNESDAY)


@pytest.mark.parametrize(("text", "amount"), parse_case_table(AMOUNTS))
def test_money_field_parses_amount(text, amount):
    assert str(parse_field(Money, text).unwrap()[0]) == amount


@pytest.mark.parametrize(("text", "day"), parse_case_table(DATES))
def test_relative_date_field_parses_date(text, day):
    assert str(parse_field(RelativeDate, text).unwrap()[0]).removeprefix("2026-") == day


@pytest.mark.parametrize("text", parse_case_table(INVALID_AMOUNTS))
def test_inexact_or_ambiguous_amount_is_rejected(text):
    assert [issue.path for issue in parse_field(Money, text).error.issues] == [(0,)]


@pytest.mark.parametrize("text", parse_case_table(INVALID_DATES))
def test_inexact_or_invalid_date_is_rejected(text):
    assert [issue.path for issue in parse_field(RelativeDate, text).error.issues] == [(0,)]
