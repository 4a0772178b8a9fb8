<?xml version="1.0" encoding="utf-8"?>
<posts>
  <row Id="1" PostTypeId="1" Score="5" Title="Why is my job slow?" Tags="&lt;streaming&gt;&lt;xml&gt;" />
  <row Id="2" PostTypeId="2" ParentId="1" Score="9" Body="&lt;p&gt;Send fewer records.&lt;/p&gt;&#xA;" />
  <row Id="3" PostTypeId="1" Score="-1" Title="Where did 007 go?" Tags="|json|xml|" />
</posts>
