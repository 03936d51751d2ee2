import gzip

import pytest

from guardband_client import GuardbandError
from simulator_client.admission.records.call_log import files_in, read_log
from simulator_client.admission.records.selection import Selection

HEADER = "start,class,duration\n"
CLEAN = [(0, 0, 90), (20, 1, 1234.5)]
NUMBER = "2025550142"


def asterisk(dialled, start, seconds, disposition="ANSWERED", trunk="gw", channel=None):
    peer = f"PJSIP/{trunk}-000000a1" if seconds else ""
    return (
        f'"","201","{dialled}","out","""Lab, 2"" <201>","PJSIP/201-000000{channel or start}",'
        f'"{peer}","Dial","PJSIP/{dialled}@{trunk},60","2026-01-14 09:00:{start}",,'
        f'"2026-01-14 09:05:00",{seconds},0,"{disposition}","DOCUMENTATION","17.{start}",""\n'
    )


def freeswitch(dialled, start, seconds, cause="NORMAL_CLEARING"):
    return (
        f'"Total "TQ" Quality","1001","{dialled}","gw","2026-01-14 09:00:{start}","",'
        f'"2026-01-14 09:05:00","{seconds}","0","{cause}","u{start}","","","PCMA","PCMA"\n'
    )


SWITCHES = {
    "Asterisk": asterisk(NUMBER, 10, 90)
    + asterisk("112", 30, 45)
    + asterisk(NUMBER, 40, 0, "CONGESTION"),
    "FreeSWITCH": freeswitch(NUMBER, 10, 90)
    + freeswitch("112", 30, 45)
    + freeswitch(NUMBER, 40, 2, "NORMAL_CIRCUIT_CONGESTION"),
    "Unified CM": '"cdrRecordType","dateTimeOrigination","origCause_value",'
    '"originalCalledPartyNumber","finalCalledPartyNumber","destCause_value","dateTimeConnect",'
    '"dateTimeDisconnect","duration","origDeviceName","destDeviceName"\n'
    "INTEGER,INTEGER,INTEGER,VARCHAR(50),VARCHAR(50),INTEGER,INTEGER,INTEGER,INTEGER,"
    "VARCHAR(129),VARCHAR(129)\n"
    f'1,1768381210,16,"{NUMBER}","{NUMBER}",0,1768381220,1768381300,80,"SEP01","GW"\n'
    '1,1768381230,0,"112","5000",16,1768381235,1768381275,40,"SEP02","GW"\n'
    f'1,1768381240,0,"{NUMBER}","{NUMBER}",34,0,1768381241,0,"SEP03","GW"\n',
    "a table": "id\tstart_time\tend_time\tduration\tdst_user\tgateway\tsip_code\n"
    f"1\t2026-01-14 09:00:10\t2026-01-14 09:01:40\t90.000\t{NUMBER}\tgw\t200\n"
    "2\t2026-01-14 09:00:30\t2026-01-14 09:01:15\t45.000\tsip:112@example.net\tgw\t200\n"
    f"3\t2026-01-14 09:00:40\t2026-01-14 09:00:40\tNULL\t{NUMBER}\tgw\t503\n",
}


@pytest.fixture
def read(tmp_path):
    def read(*texts, **options):
        for number, text in enumerate(texts):
            content = text.encode() if isinstance(text, str) else text
            (tmp_path / f"calls-{number}").write_bytes(content)
        return read_log(files_in([tmp_path]), ["new", "handoff"], Selection.from_options(**options))

    return read


@pytest.mark.parametrize("switch", SWITCHES)
def test_each_switchs_own_records_give_the_same_calls(read, switch):
    log = read(SWITCHES[switch], numbers=["handoff=112,0800*"], trunk="gw")
    assert list(log.calls) == [(0, 0, 90), (20, 1, 45), (30, 0, 0)]
    assert log.refused.tolist() == [False, False, True]
    assert log.began == 1_768_381_210
    assert switch in next(iter(log.findings.layouts))


def test_kamailios_table_needs_no_header(read):
    log = read("7,2026-01-14 09:00:10,2026-01-14 09:01:40,90.250\n")
    assert list(log.calls) == [(0, 0, 90)]


def test_other_trunks_and_more_records_of_one_call_are_left_out(read):
    rung = asterisk("600", 10, 7, "NO ANSWER") + asterisk("600", 10, 90)
    log = read(rung + asterisk(NUMBER, 20, 60, trunk="gw-2"), trunk="gw")
    assert list(log.calls) == [(0, 0, 90)]
    assert log.findings.left_out == {"another record of the same call": 1, "not on the trunk": 1}


def test_files_are_merged_whether_gzipped_or_not(read):
    older = gzip.compress(asterisk(NUMBER, 10, 90).encode().replace(b"Lab", b"M\xfcller"))
    assert list(read(asterisk(NUMBER, 30, 45), older).calls) == [(0, 0, 90), (20, 0, 45)]


def test_files_that_each_count_from_their_own_start_are_not_laid_over_each_other(read):
    with pytest.raises(GuardbandError, match=r"line 2: .* unknown moment"):
        read(HEADER + "0,new,5", HEADER + "0,new,5")


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "0,new,90\n20,handoff,1234.5\n",
        HEADER + "1700000020000,handoff,1234.5\n1700000000000,new,90",
        HEADER + '2026-03-04T23:59:50Z,new,90\n2026-03-05T01:00:10+01:00,handoff,"1,234.5"',
        HEADER + "3/13/2026 11:59:50 PM,new,0:01:30\n3/14/2026 12:00:10 AM,handoff,0:20:34.5",
        HEADER + "0,new,90\n" + HEADER + "20,handoff,1234.5\n",
        "\ufeffCalls;;\r\n\r\nDuration (s);Call Type;Start Time\r\n"
        "90; NEW;04.03.2026 23:59:50\r\n;;\r\n1.234,5;Handoff;05.03.2026 00:00:10\r\n",
        "id\tdate\ttime\ttype\tduration_min\n"
        "7\t2026-03-04\t23:59:50\tnew\t1.5\n8\t2026-03-05\t00:00:10\thandoff\t20.575",
        "Call Date,Start Time,class,End Time\n"
        "260304,23:59:50,new,00:01:20\n260305,00:00:10,handoff,00:20:44.5",
        "start,end,class\n100,190,new\n120,1354.5,handoff",
    ],
)
def test_a_log_as_people_save_it_reads_like_a_clean_one(read, text):
    assert list(read(text).calls) == CLEAN


def test_units_totals_and_a_few_empty_durations_are_reported_and_passed_over(read):
    log = read(HEADER + "s,,min\n0,new,1.5\n5,new,\n20,handoff,20.575\nTotal,,22.075\n")
    assert list(log.calls) == CLEAN
    assert log.findings.first_left_out == {
        "units, or other text": "calls-0, line 2",
        "no start or no duration": "calls-0, line 4",
        "totals": "calls-0, line 6",
    }


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("Art;Beginn;Dauer\n", ["start=Beginn", "duration=dauer:ms", "class=Art"]),
        ("Art;Beginn;Dauer (ms)\n", ["start=2", "duration=3", "class=1"]),
        ("", ["start=2", "duration=3:ms", "class=1"]),
    ],
)
def test_any_other_table_is_read_by_naming_its_columns(read, header, columns):
    text = f"{header}new;0;90000\nhandoff;20;1234500"
    with pytest.raises(GuardbandError, match="--column start="):
        read(text)
    assert list(read(text, columns=columns).calls) == CLEAN


def test_a_call_that_spans_a_change_of_the_clocks_keeps_its_length(read):
    rows = "2026-10-25 02:59:00,2026-10-25 02:01:00\n2026-10-25 02:02:00,2026-10-25 02:03:00"
    assert list(read("start,end\n" + rows, time_zone="Europe/Berlin").calls) == [
        (0, 0, 120),
        (180, 0, 60),
    ]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (HEADER + "0,new,5\n1,video,5", {}, "line 3: class 'video' is none of new, handoff"),
        (HEADER + "0,new,5\n" + "1,new,\n" * 4, {}, "line 3: .* duration is empty, as in 4 of 5"),
        (HEADER + "0,new,1,5", {}, "line 2: 4 fields"),
        (HEADER + '0,new,"5\n1,new,5\n2,new,5', {}, "line 2: a quote is never closed"),
        (HEADER + ",,ticks\n0,new,5", {}, "line 2: duration 'ticks' is neither"),
        (HEADER + "2000-01-01 00:00:00,new,5\n" + "2026-01-14 09:00:00,new,5\n" * 2, {}, "years"),
        (HEADER, {}, "no calls"),
        (HEADER.encode("utf-16"), {}, "not UTF-8"),
        ("start,end\n10,5", {}, "line 2: .* before its start"),
        ("start,started,duration\n0,0,5", {}, "two columns could be the start"),
        (HEADER + "0,new,5", {"trunk": "gw"}, "--column trunk="),
        (HEADER + "0,new,5", {"columns": ["length=3"]}, "ROLE is one of"),
        (HEADER + "0,new,5", {"time_zone": "Berlin"}, "such as Europe/Berlin"),
        (SWITCHES["Asterisk"], {"trunk": "other"}, "no calls. Left out, not on the trunk: 3"),
    ],
)
def test_a_doubtful_log_is_refused_with_its_line_and_cause(read, text, options, message):
    with pytest.raises(GuardbandError, match=message):
        read(text, **options)


@pytest.mark.parametrize("role", ["start", "end", "duration", "class", "date"])
def test_no_message_shows_a_number_even_from_the_wrong_column(read, role):
    text = f"start,duration,to\n09:00:00,5,{NUMBER}\n"
    with pytest.raises(GuardbandError, match="line 2") as refusal:
        read(text, columns=[f"{role}=to"])
    assert NUMBER[-4:] not in str(refusal.value).partition("line")[2]
