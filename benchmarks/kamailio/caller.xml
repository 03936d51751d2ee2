<?xml version="1.0" encoding="UTF-8"?>
<!-- Fields: the call's number; ms until it starts; what it dials; ms that it lasts; its ending. -->
<scenario name="caller">
  <nop>
    <action>
      <assignstr assign_to="start_text" value="[field1]"/>
      <todouble assign_to="start" variable="start_text"/>
      <assignstr assign_to="hold_text" value="[field3]"/>
      <todouble assign_to="hold" variable="hold_text"/>
      <assignstr assign_to="ending" value="[field4]"/>
      <ereg search_in="var" variable="ending" regexp="cancel" assign_to="cancels"/>
      <ereg search_in="var" variable="ending" regexp="callee-bye" assign_to="waits"/>
      <ereg search_in="var" variable="ending" regexp="vanish" assign_to="vanishes"/>
    </action>
  </nop>
  <pause variable="start"/>
  <send retrans="500"><![CDATA[
    INVITE sip:[field2]@[remote_ip]:[remote_port] SIP/2.0
    Via: SIP/2.0/UDP [local_ip]:[local_port];branch=z9hG4bK-[pid]-[call_number]
    From: <sip:caller@[local_ip]>;tag=[call_number]
    To: <sip:[field2]@[remote_ip]>
    Call-ID: [call_id]
    CSeq: 1 INVITE
    Contact: <sip:caller@[local_ip]:[local_port]>
    Max-Forwards: 70
    X-Ending: [field4]
    Content-Length: 0
  ]]></send>
  <label id="waiting"/>
  <recv response="100" optional="true"/>
  <recv response="180" optional="true" next="ringing"/>
  <recv response="408" optional="true" next="failed">
    <action><log message="[field0] 408"/></action>
  </recv>
  <recv response="486" optional="true" next="failed">
    <action><log message="[field0] 486"/></action>
  </recv>
  <recv response="503" optional="true" next="failed">
    <action><log message="[field0] 503"/></action>
  </recv>
  <recv response="200" rrs="true">
    <action><log message="[field0] 200"/></action>
  </recv>
  <send next="end" test="vanishes"><![CDATA[
    ACK [next_url] SIP/2.0
    Via: SIP/2.0/UDP [local_ip]:[local_port];branch=[branch]
    [routes]
    [last_From:]
    [last_To:]
    Call-ID: [call_id]
    CSeq: 1 ACK
    Max-Forwards: 70
    Content-Length: 0
  ]]></send>
  <nop next="hung_up_on" test="waits"/>
  <pause variable="hold"/>
  <send retrans="500"><![CDATA[
    BYE [next_url] SIP/2.0
    Via: SIP/2.0/UDP [local_ip]:[local_port];branch=[branch]
    [routes]
    [last_From:]
    [last_To:]
    Call-ID: [call_id]
    CSeq: 2 BYE
    Max-Forwards: 70
    Content-Length: 0
  ]]></send>
  <recv response="200" next="end"/>

  <label id="hung_up_on"/>
  <recv request="BYE"/>
  <send next="end"><![CDATA[
    SIP/2.0 200 OK
    [last_Via:]
    [last_From:]
    [last_To:]
    [last_Call-ID:]
    [last_CSeq:]
    Content-Length: 0
  ]]></send>

  <label id="ringing"/>
  <nop next="cancel" test="cancels"/>
  <nop next="waiting"/>
  <label id="cancel"/>
  <send retrans="500"><![CDATA[
    CANCEL sip:[field2]@[remote_ip]:[remote_port] SIP/2.0
    Via: SIP/2.0/UDP [local_ip]:[local_port];branch=z9hG4bK-[pid]-[call_number]
    From: <sip:caller@[local_ip]>;tag=[call_number]
    To: <sip:[field2]@[remote_ip]>
    Call-ID: [call_id]
    CSeq: 1 CANCEL
    Max-Forwards: 70
    Content-Length: 0
  ]]></send>
  <recv response="200" optional="true"/>
  <recv response="487">
    <action><log message="[field0] 487"/></action>
  </recv>

  <label id="failed"/>
  <send><![CDATA[
    ACK sip:[field2]@[remote_ip]:[remote_port] SIP/2.0
    Via: SIP/2.0/UDP [local_ip]:[local_port];branch=z9hG4bK-[pid]-[call_number]
    [last_From:]
    [last_To:]
    Call-ID: [call_id]
    CSeq: 1 ACK
    Max-Forwards: 70
    Content-Length: 0
  ]]></send>
  <label id="end"/>
</scenario>
