<?xml version="1.0" encoding="UTF-8"?>
<!-- A trunk of `channels` that answers 486 when full. X-Ending says how a call is to end. -->
<scenario name="trunk">
  <Global variables="channels,busy"/>
  <recv request="INVITE" rrs="true">
    <action>
      <ereg search_in="hdr" header="X-Ending:" regexp="cancel|ring" assign_to="rings"/>
      <ereg search_in="hdr" header="X-Ending:" regexp="fail" assign_to="fails"/>
      <ereg search_in="hdr" header="X-Ending:" regexp="callee-bye" assign_to="hangs_up"/>
      <ereg search_in="hdr" header="From:" regexp=".*" assign_to="caller"/>
      <ereg search_in="hdr" header="To:" regexp=".*" assign_to="callee"/>
      <ereg search_in="msg" regexp="(Via: [^\r]*\r\n)+Via: [^\r]*" assign_to="vias"/>
      <todouble assign_to="capacity" variable="channels"/>
      <!-- sipp interleaves calls between steps, so this one step checks and counts. -->
      <add assign_to="busy" value="0"/>
      <test assign_to="full" variable="busy" compare="greater_than_equal" variable2="capacity"/>
      <test assign_to="fits" variable="busy" compare="less_than" variable2="capacity"/>
      <todouble assign_to="taken" variable="fits"/>
      <add assign_to="busy" variable="taken"/>
    </action>
  </recv>
  <nop next="refuse" test="full"/>
  <nop next="unanswered" test="fails"/>
  <nop next="unanswered" test="rings"/>
  <send retrans="500"><![CDATA[
    SIP/2.0 200 OK
    [last_Via:]
    [last_Record-Route:]
    [last_From:]
    [last_To:];tag=trunk
    [last_Call-ID:]
    [last_CSeq:]
    Contact: <sip:trunk@[local_ip]:[local_port]>
    Content-Length: 0
  ]]></send>
  <!-- A short call's BYE can overtake its ACK in the proxy. -->
  <recv request="BYE" optional="true" next="hung_up_on"/>
  <recv request="ACK" next="hang_up" test="hangs_up"/>
  <recv request="BYE"/>
  <label id="hung_up_on"/>
  <send next="free"><![CDATA[
    SIP/2.0 200 OK
    [last_Via:]
    [last_From:]
    [last_To:]
    [last_Call-ID:]
    [last_CSeq:]
    Content-Length: 0
  ]]></send>

  <label id="hang_up"/>
  <pause milliseconds="300"/>
  <send retrans="500"><![CDATA[
    BYE [next_url] SIP/2.0
    Via: SIP/2.0/UDP [local_ip]:[local_port];branch=[branch]
    [routes]
    From:[$callee];tag=trunk
    To:[$caller]
    [last_Call-ID:]
    CSeq: 1 BYE
    Max-Forwards: 70
    Content-Length: 0
  ]]></send>
  <recv response="200"/>
  <label id="free"/>
  <nop next="end">
    <action><subtract assign_to="busy" variable="taken"/></action>
  </nop>

  <!-- No step may stand between a send and its recv: sipp drops what arrives meanwhile. -->
  <label id="unanswered"/>
  <nop next="refuse" test="fails">
    <action><subtract assign_to="busy" variable="taken"/></action>
  </nop>
  <send><![CDATA[
    SIP/2.0 180 Ringing
    [last_Via:]
    [last_From:]
    [last_To:];tag=trunk
    [last_Call-ID:]
    [last_CSeq:]
    Content-Length: 0
  ]]></send>
  <recv request="CANCEL"/>
  <send><![CDATA[
    SIP/2.0 200 OK
    [last_Via:]
    [last_From:]
    [last_To:];tag=trunk
    [last_Call-ID:]
    [last_CSeq:]
    Content-Length: 0
  ]]></send>
  <send next="refused"><![CDATA[
    SIP/2.0 487 Request Terminated
    [$vias]
    [last_From:]
    [last_To:];tag=trunk
    [last_Call-ID:]
    CSeq: 1 INVITE
    Content-Length: 0
  ]]></send>

  <label id="refuse"/>
  <send><![CDATA[
    SIP/2.0 486 Busy Here
    [last_Via:]
    [last_From:]
    [last_To:];tag=trunk
    [last_Call-ID:]
    [last_CSeq:]
    Content-Length: 0
  ]]></send>
  <label id="refused"/>
  <recv request="ACK"/>
  <label id="end"/>
</scenario>
